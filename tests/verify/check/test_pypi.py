"""Real wheels: each verdict, given without running, against a real import under QEMU."""

import zipfile

import pytest

import pinned
from verify.check.making import downloaded, told
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.targets.boards.store import load_board
from wheelforge.targets.emulator import library_path

pytestmark = pytest.mark.slow
# What to import of each. None needs another package than NumPy.
AARCH64 = {
    "ai-edge-litert==1.2.0": "ai_edge_litert._pywrap_tensorflow_interpreter_wrapper",
    "av==14.0.1": "av",
    "bcrypt==4.2.1": "bcrypt",
    "bottleneck==1.5.0": "bottleneck",
    "brotli==1.1.0": "brotli",
    "cffi==1.17.1": "_cffi_backend",
    "contourpy==1.3.1": "contourpy",
    "greenlet==3.1.1": "greenlet",
    "grpcio==1.68.1": "grpc",
    "h5py==3.12.1": "h5py",
    "kiwisolver==1.4.7": "kiwisolver",
    "llvmlite==0.43.0": "llvmlite.binding",
    "lxml==5.3.0": "lxml.etree",
    "markupsafe==3.0.2": "markupsafe._speedups",
    "ml-dtypes==0.5.1": "ml_dtypes",
    "msgpack==1.1.0": "msgpack._cmsgpack",
    "numpy==2.2.6": "numpy",
    "onnxruntime==1.22.0": "onnxruntime",
    "opencv-python==4.10.0.84": "cv2",
    "opencv-python-headless==4.10.0.84": "cv2",
    "orjson==3.10.12": "orjson",
    "pillow==11.0.0": "PIL.Image",
    "psutil==7.0.0": "psutil",
    "psycopg2-binary==2.9.10": "psycopg2",
    "pycryptodome==3.21.0": "Crypto.Cipher.AES",
    "pyyaml==6.0.2": "yaml._yaml",
    "pyzmq==26.2.0": "zmq",
    "scipy==1.14.1": "scipy.linalg",
    "sentencepiece==0.2.0": "sentencepiece",
    "tflite-runtime==2.14.0": "tflite_runtime.interpreter",
    "tokenizers==0.21.0": "tokenizers",
    "zstandard==0.23.0": "zstandard",
}
ARMV7 = {
    "bcrypt==4.3.0": "bcrypt",
    "lxml==6.0.2": "lxml.etree",
    "orjson==3.10.12": "orjson",
    "rpds-py==0.22.3": "rpds",
    "tflite-runtime==2.14.0": "tflite_runtime.interpreter",
    "tokenizers==0.21.0": "tokenizers",
}
ELSEWHERE = ["bcrypt==4.2.1", "opencv-python-headless==4.10.0.84", "psutil==7.0.0", "tflite-runtime==2.14.0"]
CASES = [
    *((each, module, "pi4-bookworm") for each, module in AARCH64.items()),
    *((each, module, "beaglebone-bookworm-32") for each, module in ARMV7.items()),
    *((each, AARCH64[each], board) for each in ELSEWHERE for board in ("pi4-bullseye", "pi4-trixie")),
    *((each, ARMV7[each], "pi4-bullseye-32") for each in ("bcrypt==4.3.0", "tokenizers==0.21.0")),
]
# As pip would, it first holds the name to the system's tags.
IMPORT = """import importlib, sys
from packaging import tags, utils
assert utils.parse_wheel_filename(sys.argv[1])[3] & set(tags.sys_tags())
importlib.import_module(sys.argv[2])"""


def loads(file, module, board, site):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(site)
    names = [
        f"libraries-{board.name.split('-')[1]}-{board.arch}",
        f"python-root-{board.python}-{board.arch}",
        "backend",
    ]
    system, root, backend = (pinned.folder_of(Tree.named(name)) for name in names)
    env = {
        "LD_LIBRARY_PATH": ":".join(library_path(each, board.target) for each in (system, root)),
        "PYTHONHOME": str(root / "usr"),
        "PYTHONPATH": f"{site}:{root / SITE_PACKAGES}:{backend / SITE_PACKAGES}",
        "PYTHONPYCACHEPREFIX": str(Cache(pinned.SETTINGS.cache).bytecode),
    }
    command = [root / f"usr/bin/python{board.python}", "-S", "-c", IMPORT, file.name, module]
    try:
        pinned.emulate(board.arch, system, command, cpu=board.qemu_cpu, env=env)
    except AssertionError as error:
        print(str(error)[-400:])
        return False
    return True


@pytest.mark.parametrize(("requirement", "module", "name"), CASES)
def test_no_false_no_and_no_yes_that_fails_to_load(requirement, module, name, tmp_path):
    board = load_board(name)
    file = downloaded(requirement, board.target.machine)
    (verdict, said), loaded = told(file, board), loads(file, module, board, tmp_path / "site")
    print(f"{file.name} on {name}: {verdict}, and it {'loads' if loaded else 'fails'}\n{said}")
    assert verdict != ("no" if loaded else "yes")
