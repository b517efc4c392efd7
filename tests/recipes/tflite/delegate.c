// An external delegate that refuses the model when it is given the option "refuse".
#include <string.h>

#include "tensorflow/lite/c/common.h"

static TfLiteStatus prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  if (!delegate->data_) return kTfLiteOk;
  context->ReportError(context, "refused a model of %d tensors", (int)context->tensors_size);
  return kTfLiteError;
}

TfLiteDelegate* tflite_plugin_create_delegate(char** keys, char** values, size_t count, void* report) {
  static TfLiteDelegate delegate;
  delegate.Prepare = prepare;
  delegate.data_ = count && !strcmp(keys[0], "refuse") ? &delegate : NULL;
  return &delegate;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {}
