#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/op_kernel.h"

// A line for each kernel in this build, as a KernelDef in protobuf's text format.
extern "C" __attribute__((visibility("default"))) const char* TfLiteFlexListKernels() {
  static const std::string text = [] {
    std::string lines;
    const tensorflow::KernelList all = tensorflow::GetAllRegisteredKernels();
    for (const auto& kernel : all.kernel()) lines += kernel.ShortDebugString() + "\n";
    return lines;
  }();
  return text.c_str();
}
