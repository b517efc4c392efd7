// Runs a model through the C API. INPUTS and OUTPUTS hold the tensors' bytes, one after another.
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"

static void require(int ok, const char* problem) {
  if (!ok) {
    fprintf(stderr, "error: %s\n", problem);
    exit(1);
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
    size_t size = TfLiteTensorByteSize(tensor);
    require(fread(TfLiteTensorData(tensor), 1, size, inputs) == size, "the inputs are too short");
  }
  fclose(inputs);

  require(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk, "the model failed");

  FILE* outputs = fopen(argv[3], "wb");
  require(outputs != NULL, "cannot create the outputs");
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    const TfLiteTensor* tensor = TfLiteInterpreterGetOutputTensor(interpreter, i);
    fwrite(TfLiteTensorData(tensor), 1, TfLiteTensorByteSize(tensor), outputs);
  }
  require(!ferror(outputs) && fclose(outputs) == 0, "cannot write the outputs");

  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return 0;
}
