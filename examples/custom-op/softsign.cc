// The custom operator "Softsign": y = x / (1 + |x|), on float32 tensors of any shape.

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace {

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE_EQ(context, tflite::NumInputs(node), 1);
  TF_LITE_ENSURE_EQ(context, tflite::NumOutputs(node), 1);
  const TfLiteTensor* input = tflite::GetInput(context, node, 0);
  TfLiteTensor* output = tflite::GetOutput(context, node, 0);
  TF_LITE_ENSURE_TYPES_EQ(context, input->type, kTfLiteFloat32);
  TF_LITE_ENSURE_TYPES_EQ(context, output->type, kTfLiteFloat32);
  return context->ResizeTensor(context, output, TfLiteIntArrayCopy(input->dims));
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input = tflite::GetInput(context, node, 0);
  float* output = tflite::GetOutput(context, node, 0)->data.f;
  std::transform(input->data.f, input->data.f + tflite::NumElements(input), output,
                 [](float x) { return x / (1 + std::abs(x)); });
  return kTfLiteOk;
}

// The interpreter hands over the address of its resolver.
void Register(std::uintptr_t resolver) {
  TfLiteRegistration registration{};
  registration.prepare = Prepare;
  registration.invoke = Invoke;
  reinterpret_cast<tflite::MutableOpResolver*>(resolver)->AddCustom("Softsign", &registration);
}

}  // namespace

PYBIND11_MODULE(softsign_op, module) {
  module.def("register", Register, "Pass this in InterpreterWithCustomOps's custom_op_registerers.");
}
