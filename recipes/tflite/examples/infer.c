// Runs a model through the C API. INPUTS and OUTPUTS hold the tensors' bytes, one after another.
// Each string is four bytes of length, then its text. The exit status is 3 if the model fails on the inputs.
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

static void require(int ok, const char* problem) {
  if (!ok) {
    fprintf(stderr, "error: %s\n", problem);
    exit(1);
  }
}

static void read_bytes(void* data, size_t size, FILE* file) {
  require(fread(data, 1, size, file) == size, "the inputs are too short");
}

// A string tensor holds a count, the offset of each string and of the end, and then the text.
static void read_strings(TfLiteTensor* tensor, FILE* file) {
  int32_t count = 1, length;
  for (int axis = 0; axis < TfLiteTensorNumDims(tensor); axis++) count *= TfLiteTensorDim(tensor, axis);
  int32_t end = (count + 2) * sizeof(int32_t);
  require(TfLiteTensorRealloc(end, tensor) == kTfLiteOk, "out of memory");
  tensor->data.i32[0] = count;
  tensor->data.i32[1] = end;
  for (int i = 0; i < count; i++) {
    read_bytes(&length, sizeof length, file);
    require(length >= 0 && TfLiteTensorRealloc(end + length, tensor) == kTfLiteOk, "a string is too long");
    read_bytes(tensor->data.raw + end, length, file);
    tensor->data.i32[i + 2] = end += length;
  }
}

static void write_strings(const TfLiteTensor* tensor, FILE* file) {
  const int32_t* offsets = tensor->data.i32 + 1;
  for (int i = 0; i < tensor->data.i32[0]; i++) {
    int32_t length = offsets[i + 1] - offsets[i];
    fwrite(&length, sizeof length, 1, file);
    fwrite(tensor->data.raw + offsets[i], 1, length, file);
  }
}

int main(int argc, char** argv) {
  require(argc == 4, "give MODEL INPUTS OUTPUTS");
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  require(model != NULL, "cannot read the model");
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  require(interpreter && TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "cannot load the model");

  FILE* inputs = fopen(argv[2], "rb");
  require(inputs != NULL, "cannot open the inputs");
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
    TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(interpreter, i);
    if (TfLiteTensorType(tensor) == kTfLiteString) {
      read_strings(tensor, inputs);
    } else {
      read_bytes(TfLiteTensorData(tensor), TfLiteTensorByteSize(tensor), inputs);
    }
  }
  fclose(inputs);

  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return 3;

  FILE* outputs = fopen(argv[3], "wb");
  require(outputs != NULL, "cannot create the outputs");
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    const TfLiteTensor* tensor = TfLiteInterpreterGetOutputTensor(interpreter, i);
    if (TfLiteTensorType(tensor) == kTfLiteString) {
      write_strings(tensor, outputs);
    } else {
      fwrite(TfLiteTensorData(tensor), 1, TfLiteTensorByteSize(tensor), outputs);
    }
  }
  require(!ferror(outputs) && fclose(outputs) == 0, "cannot write the outputs");

  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return 0;
}
