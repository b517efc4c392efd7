"""Popular packages with C or C++ code and no armv7l wheel. docs/projects.md has the rule that chose them."""

import pytest

import wheelforge

pytestmark = [pytest.mark.toolchain, pytest.mark.slow, pytest.mark.usefixtures("with_shared_cache")]

FORTY = """
    pandas==3.1.2 greenlet==3.5.6 pyarrow==27.0.0 psutil==7.2.2 regex==2027.1.8 msgpack==1.2.4
    psycopg2-binary==2.9.13 pynacl==1.6.2 uvloop==0.24.0 httptools==0.9.0 kiwisolver==1.5.1
    google-crc32c==1.9.1 snowflake-connector-python==5.4.0 zstandard==0.26.0 tornado==6.6.3 librt==0.17.0
    pyzmq==27.3.0 pymongo==4.21.0 tree-sitter==0.27.0 pycryptodome==4.8.1 asyncpg==0.32.0 lz4==4.4.5
    ruamel-yaml-clib==0.2.15 brotli==1.2.1 ujson==6.1.0 shapely==2.2.0 argon2-cffi-bindings==26.2.0
    backports-zstd==1.9.0 setproctitle==1.3.8 mmh3==5.3.2 numba==0.68.1 llvmlite==0.50.0 zope-interface==8.7
    pycryptodomex==3.24.2 confluent-kafka==2.17.0 gevent==26.9.0 pymssql==2.6.2 ijson==3.6.0 psycopg2==2.9.13
    fastavro==1.16.0
"""
OTHERS = "lgpio pyads"
# Debian 12 lacks what each of these needs, or has too old a release of it.
STOPS = {
    "pyarrow": "FindArrow.cmake",
    "llvmlite": 'provided by "LLVM"',
    "numba": 'provided by "LLVM"',
    "confluent-kafka": "librdkafka/rdkafka.h",
    "pymssql": r"sqlfront\.h",
    "google-crc32c": "is pure Python",
    "snowflake-connector-python": "no Rust compiler",
}


def build(name):
    (wheel,) = wheelforge.build(f"pypi:{name}", arch="armhf", python="3.11").artifacts
    return wheel


@pytest.mark.parametrize("release", FORTY.split() + OTHERS.split())
def test_it_passes_its_imports_or_says_why_not(release):
    if reason := STOPS.get(release.partition("==")[0]):
        with pytest.raises(wheelforge.BuildError, match=reason):
            build(release)
    else:
        assert build(release).proof == "passed"


def test_a_module_for_real_hardware_is_delivered_as_not_run():
    wheel = build("RPi.GPIO")
    assert (wheel.proof, wheel.proof_details["reason"]) == ("not run", "it needs the board's own hardware")
