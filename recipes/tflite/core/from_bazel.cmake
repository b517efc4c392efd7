# Installs the libraries that Bazel built, and sets `public_headers` and `public_options`.

install(
  PROGRAMS "${bazel_bin}/tensorflow/lite/libtensorflowlite.so" "${bazel_bin}/tensorflow/lite/c/libtensorflowlite_c.so"
  TYPE LIB
)
file(STRINGS "${bazel_bin}/wheelforge/headers.txt" public_headers)
file(STRINGS "${bazel_bin}/wheelforge/options.txt" public_options)
