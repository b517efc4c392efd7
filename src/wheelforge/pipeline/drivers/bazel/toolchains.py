"""The repositories that tell Bazel about our compilers and Pythons.

Commands name every file by a relative path, so that caches get hits wherever wheelforge's cache is.
"""

from pathlib import Path

from wheelforge.engine import keys
from wheelforge.engine.step import Job
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers.bazel.starlark import Glob, call
from wheelforge.pipeline.drivers.python import Python
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.sysroot import OwnSysroot

NAME = "wheelforge"
PYTHON_NAME = "wheelforge_python"
_PROGRAMS = {"gcc": "clang", "cpp": "clang", "ld": "ld.lld", "gcov": "llvm-cov", "llvm-cov": "llvm-cov"}
_PROGRAMS |= {name: f"llvm-{name}" for name in ("ar", "dwp", "nm", "objcopy", "objdump", "strip")}
_ROOT = f"external/{NAME}"
_PUBLIC = call("package", default_visibility=["//visibility:public"])


def write_toolchains(job: Job, root: Path, target: Toolchain, host: Toolchain) -> None:
    """Make the repository `NAME`."""
    root.mkdir(parents=True)
    for name, tree in {_folder(tree): tree for tree in (host.tools, host.sysroot, target.sysroot)}.items():
        (root / name).symlink_to(job.path(tree))
    _write(root, *definitions(job, target, host))


def definitions(job: Job, target: Toolchain, host: Toolchain) -> list[str]:
    """The statements of the repository's BUILD file."""
    python = f"{_programs(host)}/python3"
    return [
        call("load", "@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config"),
        call("load", "@bazel_tools//tools/python:toolchain.bzl", "py_runtime_pair"),
        _PUBLIC,
        call("filegroup", name="nothing"),
        # With equal architectures, this keeps the two platforms apart.
        call("constraint_setting", name="role"),
        *_cc_toolchain(job, "target", target),
        *_cc_toolchain(job, "host", host),
        call("py_runtime", name="python3", interpreter_path=python, python_version="PY3"),
        call("py_runtime_pair", name="pythons", py3_runtime=":python3"),
        call(
            "toolchain",
            name="python_toolchain",
            toolchain=":pythons",
            toolchain_type="@bazel_tools//tools/python:toolchain_type",
        ),
    ]


def options(target: Toolchain, host: Toolchain) -> list[str]:
    """The options that have Bazel use the repository."""
    environment = (f"PATH={_programs(host)}:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0")
    return [
        "--incompatible_enable_cc_toolchain_resolution",
        *(f"--extra_toolchains=@{NAME}//:{name}_toolchain" for name in ("target", "host", "python")),
        f"--platforms=@{NAME}//:target",
        f"--host_platform=@{NAME}//:host",
        # Many projects and rules still go by these, whatever the platform says.
        f"--cpu={target.target.bazel[0]}",
        f"--host_cpu={host.target.bazel[0]}",
        f"--crosstool_top=@{NAME}//:target_suite",
        f"--host_crosstool_top=@{NAME}//:host_suite",
        "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
        "--incompatible_strict_action_env",
        *(f"--{option}={entry}" for option in ("action_env", "host_action_env") for entry in environment),
    ]


def write_python_headers(job: Job, root: Path, python: Python) -> None:
    """Make the repository `PYTHON_NAME`."""
    root.mkdir(parents=True)
    (root / "python").symlink_to(job.path(python.headers))
    (root / "numpy").symlink_to(python.numpy_include_dir(job))
    includes = [str(folder) for folder in python.include_dirs(Path("python"))]
    _write(
        root,
        _PUBLIC,
        call("cc_library", name="headers", hdrs=Glob(["python/**/*.h"]), includes=includes),
        call("cc_library", name="numpy", hdrs=Glob(["numpy/**/*.h"]), includes=["numpy"], deps=[":headers"]),
    )


def _cc_toolchain(job: Job, role: str, toolchain: Toolchain) -> list[str]:
    target = toolchain.target
    cpu, constraint = target.bazel
    constraints = ["@platforms//os:linux", f"@platforms//cpu:{constraint}", f":{role}_role"]
    tools, sysroot = _folder(toolchain.tools), _folder(toolchain.sysroot)
    flags = [
        f"--target={target.triple}",
        f"--gcc-toolchain={_ROOT}/{sysroot}/usr",
        "-no-canonical-prefixes",  # or clang would name its own headers by absolute paths
        *toolchain.compile_flags,
    ]
    return [
        call("constraint_value", name=f"{role}_role", constraint_setting=":role"),
        call("platform", name=role, constraint_values=constraints),
        # These differ from their packages, so their folder's name does not cover them.
        call("filegroup", name=f"{role}_glibc", srcs=Glob([f"{sysroot}/lib/{target.triple}/*.so.*"])),
        call(
            "cc_toolchain_config",
            name=f"{role}_config",
            cpu=cpu,
            compiler="clang",
            toolchain_identifier=role,
            host_system_name=toolchain.host,
            target_system_name=target.triple,
            target_libc=target.libc.name,
            abi_version="clang",
            abi_libc_version=target.libc_version,
            builtin_sysroot=f"{_ROOT}/{sysroot}",
            cxx_builtin_include_directories=[f"%package(@{NAME}//)%/{folder}" for folder in (sysroot, tools)],
            tool_paths={
                tool: f"{tools}/usr/bin/{toolchain.program(job, name).name}"
                for tool, name in _PROGRAMS.items()
            },
            compile_flags=flags,
            opt_compile_flags=["-O3", "-DNDEBUG"],  # as CMake's Release
            link_flags=["--driver-mode=g++", *flags, *toolchain.link_flags],
            opt_link_flags=[] if toolchain.debug else ["-Wl,--strip-all"],
        ),
        call(
            "cc_toolchain",
            name=f"{role}_cc",
            toolchain_config=f":{role}_config",
            all_files=f":{role}_glibc",
            linker_files=f":{role}_glibc",
            **{f"{kind}_files": ":nothing" for kind in ("compiler", "dwp", "objcopy", "strip")},
        ),
        call("cc_toolchain_suite", name=f"{role}_suite", toolchains={cpu: f":{role}_cc"}),
        call(
            "toolchain",
            name=f"{role}_toolchain",
            toolchain=f":{role}_cc",
            toolchain_type="@bazel_tools//tools/cpp:toolchain_type",
            target_compatible_with=constraints,
        ),
    ]


def _programs(host: Toolchain) -> str:
    return f"/proc/self/cwd/{_ROOT}/{_folder(host.tools)}/usr/bin"


def _folder(tree: Tree | OwnSysroot) -> str:
    """A tree's folder, named for its pins, so that Bazel need not hash a gigabyte of tools."""
    hashes = [package.pin.sha256 for package in tree.packages] if isinstance(tree, Tree) else tree.digest
    return f"{tree.label}-{keys.digest(hashes)}"


def _write(root: Path, *statements: str) -> None:
    (root / "WORKSPACE").touch()
    (root / "BUILD").write_text("\n".join(statements), encoding="utf-8")
