// Takes the place of TFLite's weak default, and so makes the linker keep the flex library.
#include <memory>

struct TfLiteDelegate;
using Delegate = std::unique_ptr<TfLiteDelegate, void (*)(TfLiteDelegate*)>;

extern "C" Delegate TF_AcquireFlexDelegate();

namespace tflite {
Delegate AcquireFlexDelegate() { return TF_AcquireFlexDelegate(); }
}  // namespace tflite
