// Runs a model through the C++ API. INPUTS and OUTPUTS hold the tensors' bytes, one after another.
// Each string is four bytes of length, then its text. The exit status is 3 if the model fails on the inputs.
#include <fstream>
#include <iostream>
#include <memory>
#include <string>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/interpreter_builder.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/kernels/register.h"
#include "tensorflow/lite/model_builder.h"
#include "tensorflow/lite/string_util.h"

static int Fail(const char* problem) {
  std::cerr << "error: " << problem << "\n";
  return 1;
}

static void Read(std::istream& stream, TfLiteTensor* tensor) {
  if (tensor->type != kTfLiteString) {
    stream.read(tensor->data.raw, tensor->bytes);
    return;
  }
  tflite::DynamicBuffer strings;
  for (int i = 0; i < tflite::NumElements(tensor); i++) {
    uint32_t length = 0;
    stream.read(reinterpret_cast<char*>(&length), sizeof length);
    std::string text(length, 0);
    stream.read(text.data(), length);
    strings.AddString(text.data(), length);
  }
  strings.WriteToTensor(tensor, nullptr);
}

static void Write(std::ostream& stream, const TfLiteTensor* tensor) {
  if (tensor->type != kTfLiteString) {
    stream.write(tensor->data.raw, tensor->bytes);
    return;
  }
  for (int i = 0; i < tflite::GetStringCount(tensor); i++) {
    const tflite::StringRef text = tflite::GetString(tensor, i);
    const uint32_t length = text.len;
    stream.write(reinterpret_cast<const char*>(&length), sizeof length).write(text.str, length);
  }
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
  for (int index : interpreter->inputs()) Read(inputs, interpreter->tensor(index));
  if (!inputs) return Fail("cannot read the inputs");

  if (interpreter->Invoke() != kTfLiteOk) return 3;

  std::ofstream outputs(argv[3], std::ios::binary);
  for (int index : interpreter->outputs()) Write(outputs, interpreter->tensor(index));
  return outputs.flush() ? 0 : Fail("cannot write the outputs");
}
