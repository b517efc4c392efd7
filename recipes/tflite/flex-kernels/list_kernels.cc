#include "google/protobuf/text_format.h"
#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/op_kernel.h"

// A line for each kernel in this build, as a KernelDef in protobuf's text format.
extern "C" __attribute__((visibility("default"))) const char* TfLiteFlexListKernels() {
  static const std::string text = [] {
    google::protobuf::TextFormat::Printer printer;  // newer protobufs make ShortDebugString unparsable
    printer.SetSingleLineMode(true);
    std::string lines, line;
    const tensorflow::KernelList all = tensorflow::GetAllRegisteredKernels();
    for (const auto& kernel : all.kernel()) {
      printer.PrintToString(kernel, &line);
      lines += line + "\n";
    }
    return lines;
  }();
  return text.c_str();
}
