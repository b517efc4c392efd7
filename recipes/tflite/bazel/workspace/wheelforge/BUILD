load(":interface.bzl", "interface")

interface(
    name = "interface",
    headers = "headers.txt",
    options = "options.txt",
    deps = [
        "//tensorflow/lite:framework",
        "//tensorflow/lite/c:c_api",
        "//tensorflow/lite/c:c_api_experimental",
        "//tensorflow/lite/delegates/xnnpack:xnnpack_delegate",
        "//tensorflow/lite/kernels:builtin_ops",
    ],
)
