VERS_1.0 {
  global: TF_AcquireFlexDelegate; TfLiteFlexListKernels;
  local: *;
};
