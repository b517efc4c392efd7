"""Lists what the users of some libraries compile with: TFLite's headers, and the macros that they test."""

def _lines(items):
    return "".join([item + "\n" for item in sorted(items)])

def _interface(ctx):
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    headers = [file.short_path for file in context.headers.to_list()]
    ctx.actions.write(ctx.outputs.headers, _lines([name for name in headers if name.startswith("tensorflow/lite/")]))

    # Those of the dependencies stay out, since users may have other builds of them.
    defines = [name for name in context.defines.to_list() if name.startswith(("TFLITE_", "TF_LITE_"))]
    ctx.actions.write(ctx.outputs.options, _lines(["-D" + name for name in defines]))

interface = rule(
    implementation = _interface,
    attrs = {"deps": attr.label_list(providers = [CcInfo]), "headers": attr.output(), "options": attr.output()},
)
