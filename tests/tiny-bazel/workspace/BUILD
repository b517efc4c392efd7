# Two code generators, so that the build needs a compiler and a Python for the machine that runs it.
cc_binary(
    name = "print_one",
    srcs = ["print_one.c"],
)

py_binary(
    name = "define",
    srcs = ["define.py"],
)

genrule(
    name = "header",
    outs = ["one.h"],
    cmd = "$(location :print_one) | $(location :define) ONE > $@",
    tools = [
        ":define",
        ":print_one",
    ],
)

cc_library(
    name = "core",
    srcs = [
        "one.h",
        "tiny.cc",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libtiny.so",
    linkopts = ["-Wl,-soname,libtiny.so"],
    linkshared = True,
    deps = [":core"],
)

cc_binary(
    name = "tiny.so",
    srcs = ["@binding//:module.c"],
    linkshared = True,
    deps = [
        ":core",
        "@wheelforge_python//:headers",
    ],
)
