// Runs a model through the C++ API. INPUTS and OUTPUTS hold the tensors' bytes, one after another.
#include <fstream>
#include <iostream>
#include <memory>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/interpreter_builder.h"
#include "tensorflow/lite/kernels/register.h"
#include "tensorflow/lite/model_builder.h"

static int Fail(const char* problem) {
  std::cerr << "error: " << problem << "\n";
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 4) return Fail("give MODEL INPUTS OUTPUTS");
  auto model = tflite::FlatBufferModel::BuildFromFile(argv[1]);
  if (!model) return Fail("cannot read the model");
  tflite::ops::builtin::BuiltinOpResolver resolver;
  std::unique_ptr<tflite::Interpreter> interpreter;
  tflite::InterpreterBuilder(*model, resolver)(&interpreter);
  if (!interpreter || interpreter->AllocateTensors() != kTfLiteOk) return Fail("cannot load the model");

  std::ifstream inputs(argv[2], std::ios::binary);
  for (int index : interpreter->inputs()) {
    TfLiteTensor* tensor = interpreter->tensor(index);
    if (!inputs.read(tensor->data.raw, tensor->bytes)) return Fail("cannot read the inputs");
  }

  if (interpreter->Invoke() != kTfLiteOk) return Fail("the model failed");

  std::ofstream outputs(argv[3], std::ios::binary);
  for (int index : interpreter->outputs()) {
    const TfLiteTensor* tensor = interpreter->tensor(index);
    outputs.write(tensor->data.raw, tensor->bytes);
  }
  return outputs.flush() ? 0 : Fail("cannot write the outputs");
}
