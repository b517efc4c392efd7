import zipfile
from pathlib import Path

import pytest
from wheel.wheelfile import WheelFile

from wheelforge.verify.audit.retag import retag


@pytest.mark.parametrize(
    ("python", "tags"),
    [
        ("py3", ["py3-none-linux_aarch64"]),
        ("py2.py3", ["py2-none-linux_aarch64", "py3-none-linux_aarch64"]),
    ],
)
def test_each_tag_has_its_own_line(python, tags):
    old = Path(f"demo-1.0-{python}-none-any.whl")
    with WheelFile(old, "w") as wheel:
        lines = "".join(f"Tag: {each}-none-any\n" for each in python.split("."))
        wheel.writestr("demo-1.0.dist-info/WHEEL", f"Wheel-Version: 1.0\n{lines}\n")
    new = retag(old, "linux_aarch64", None, Path())
    assert new.name == f"demo-1.0-{python}-none-linux_aarch64.whl"
    with zipfile.ZipFile(new) as wheel:
        text = wheel.read("demo-1.0.dist-info/WHEEL").decode()
    assert text.splitlines() == ["Wheel-Version: 1.0", *(f"Tag: {tag}" for tag in tags), ""]
