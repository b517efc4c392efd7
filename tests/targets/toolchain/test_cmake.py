import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import pinned
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.toolchain.cmake import cache_script

pytestmark = pytest.mark.toolchain


@pytest.fixture(scope="module")
def cmake():
    return pinned.folder_of(Tree.named("tools-x86_64")) / "usr/bin/cmake"


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text("\"\\${}[]=;#()@'\n\r\t aé"))
@example('")\nmessage(FATAL_ERROR "${CMAKE_VERSION}')
def test_any_text_reaches_cmake_unchanged(cmake, tmp_path, text):
    script = tmp_path / "script.cmake"
    script.write_bytes((cache_script({"VALUE": text}) + 'file(WRITE value "${VALUE}")').encode())
    pinned.run([cmake, "-P", script])
    assert (tmp_path / "value").read_bytes().decode() == text
