/* Upstream exports every kernel from the C++ library, which would keep the cut ones in it. */
TRIMMED {
  local:
    extern "C++" {
      *tflite::ops::builtin::[a-z]*;
      *tflite::ops::builtin::Register*;
      *tflite::ops::custom::*;
      *tflite::optimized_*;
      *tflite::reference_*;
      *tflite::cpu_backend_gemm::*;
    };
};
