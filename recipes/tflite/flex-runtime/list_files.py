"""Sort TensorFlow's portable files into lists. Run in its source, as: list_files.py FOLDER

Unity/*.cc are compiled for every build, protos.txt is for protoc, and a build chooses from optional.txt.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from batches import write_batches
from build_files import files
from includes import reached

_OF_TSL = [
    "framework:device_type",
    *(f"platform/default:{name}" for name in ("env_time", "logging", "mutex", "resource")),
    "util:stats_calculator_portable",
]
RUNTIME = [
    "core:mobile_srcs",
    "compiler/jit:defs.cc",
    "core/tfrt/fallback:op_kernel_runner",
    *(f"lite/delegates/flex:{name}" for name in ("buffer_map", "buffer_map_util", "delegate_data", "util")),
    *(f"lite/delegates/flex:{name}" for name in ("delegate_only_runtime", "delegate_symbol")),
    "lite/delegates/flex:tflite_subgraph_execute",
    "lite/delegates/utils:simple_delegate",
    *(f"{tsl}/{name}" for tsl in ("tsl", "@xla//xla/tsl") for name in _OF_TSL),  # in 2.14, and since
]
OPTIONAL = [
    "core:portable_op_registrations_and_gradients",
    "core/kernels:portable_tensorflow_kernels",
    # Types of allowed operators that upstream's mobile builds go without.
    "core/kernels:matmul_op_complex.cc",
    "core/kernels:segment_reduction_ops_impl_3b.cc",
    "core/lib/gif:portable_gif_internal",
    "core/lib/jpeg:portable_jpeg_internal",
    "core/lib/png:png_io",
    "core/lib/webp:webp_io",
]
# The delegate runs single kernels on one CPU, so it links none of these.
UNUSED = re.compile(
    r"/(gpu|compat)/|pluggable_device|/(mkl|zen)_|_test_util|[.]cu[.]cc"
    r"|/c/(eager/c_api|c_api|checkpoint_reader|env|kernels_experimental|logging|safe_ptr)"
    r"|/common_runtime/(direct_session|graph_execution_state|session[.]|session_factory|local_session|build_graph_options)"
    r"|/common_runtime/(ring_|hierarchical_|permuter|all_to_all|quantize_training|device/)"
    r"|/common_runtime/(accumulate_n|isolate_placer|parallel_concat|type_inference|layout_pass|lower_(case|if|while|functional))"
    r"|/common_runtime/(cost_|request_cost|no_op_cost|null_request)"
)
# Only some kernels use these parts of the runtime.
FOR_KERNELS = re.compile(
    r"/core/kernels/|/lib/wav/|/tensor_bundle/|/util/(example_proto|sparse/|tensor_slice_writer)"
)
REGISTERS = re.compile(r"^ *REGISTER_(SYSTEM_)?(KERNEL_BUILDER|OP)\(", re.MULTILINE)


def sources(labels: Iterable[str]) -> set[str]:
    whole = (label if "//" in label else f"//tensorflow/{label}" for label in labels)
    found = {file for label in whole for file in files(Path(), label)}
    return {file for file in found if file.endswith(".cc") and not UNUSED.search(file)}


def main(folder: Path) -> None:
    runtime, optional = sources(RUNTIME), sources(OPTIONAL)
    optional |= {
        file for file in runtime if FOR_KERNELS.search(file) or REGISTERS.search(Path(file).read_text())
    }
    protos = {file for file in reached(runtime | optional) if file.endswith(".proto")}
    write_batches(folder / "Unity", runtime - optional)
    for name, paths in {"optional": optional, "protos": protos}.items():
        (folder / f"{name}.txt").write_text("".join(f"{path}\n" for path in sorted(paths)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
