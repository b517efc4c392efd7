VERS_1.0 {
  global: TF_AcquireFlexDelegate; _ZN6tflite19AcquireFlexDelegateEv; TfLiteFlexListKernels;
  local: *;
};
