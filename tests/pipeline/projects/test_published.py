"""pypi: names, and requirements that have no wheel, from an index on loopback."""

import json
from pathlib import Path

import pytest
from pipeline.projects.making import IN_SHARED_CACHE, build, failure, module, record_of, write

import wheelforge
from helpers import cli, sha256, tarball

pytestmark = IN_SHARED_CACHE
# A backend that requires nothing, so that the index needs no real package.
BACKEND = """
import base64, hashlib, subprocess, sysconfig, zipfile
from pathlib import Path

def build_wheel(folder, *_, **__):
    {first}
    file, include = "{name}" + sysconfig.get_config_var("EXT_SUFFIX"), sysconfig.get_path("include")
    subprocess.run(["cc", "-shared", "-fPIC", "-I", include, "m.c", "-o", file], check=True)
    tag, info = "cp311-cp311-" + sysconfig.get_platform().replace("-", "_"), "{name}-{version}.dist-info/"
    files = {{file: Path(file).read_bytes(), info + "METADATA": Path("PKG-INFO").read_bytes()}}
    files[info + "WHEEL"] = f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {{tag}}\\n".encode()
    record = info + "RECORD,,\\n"
    with zipfile.ZipFile(path := Path(folder, f"{name}-{version}-{{tag}}.whl"), "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{{name}},sha256={{digest}},{{len(data)}}\\n"
        wheel.writestr(info + "RECORD", record)
    return path.name
"""


def sources(stem, requires=(), to_build=(), first=""):
    name, version = stem.split("-")
    table = f'requires = {json.dumps(to_build)}\nbuild-backend = "own"\nbackend-path = ["."]'
    headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
    return {
        "pyproject.toml": f'[build-system]\n{table}\n[project]\nname = "{name}"\nversion = "{version}"',
        "own.py": BACKEND.format(name=name, version=version, first=first),
        "m.c": module("sizeof(long)", name=name),
        "PKG-INFO": "\n".join(["Metadata-Version: 2.1", *headers, ""]),
    }


@pytest.fixture
def sdist(server, offer, monkeypatch):
    """sdist("name-1") puts one on the index."""
    monkeypatch.setenv("WHEELFORGE_PYPI_INDEX", server.url)

    def put(stem, attributes="", **options):
        data = tarball({f"{stem}/{name}": text.encode() for name, text in sources(stem, **options).items()})
        file, page = f"{stem}.tar.gz", f"/{stem.partition('-')[0]}/"
        link = f'<a href="/{file}#sha256={sha256(data)}" {attributes}>{file}</a>'
        server.files |= {f"/{file}": data, page: server.files.get(page, b"") + link.encode()}

    return put


def test_the_newest_release_that_fits_is_built_and_its_requirement_stays_out(sdist, monkeypatch):
    sdist("app-1")
    sdist("app-2", requires=["dep"])
    sdist("app-3", 'data-requires-python=">=3.12"')
    sdist("app-4", 'data-yanked=""')
    sdist("dep-5")
    monkeypatch.setenv("CIBW_TEST_COMMAND", "python -c 'import app, dep; assert app.value == dep.value == 4'")
    result = build("pypi:App")
    assert (result.version, result.artifacts[0].proof) == ("2", "passed")
    assert [file.name.split("-")[0] for file in Path("dist").glob("*.whl")] == ["app"]
    assert record_of(result)["sources"] == {"app": "2"}
    assert any("The proof had dep built" in note for note in result.notes)
    monkeypatch.setenv("WHEELFORGE_OFFLINE", "1")
    assert build("pypi:app").artifacts[0].sha256 == result.artifacts[0].sha256
    assert "offline. Run it once online" in failure("pypi:app==1")


@pytest.mark.slow
def test_a_build_requirement_with_no_wheel_is_built_for_this_machine(sdist):
    sdist("tool-1")
    project = write("app", sources("app-1", to_build=["tool"], first="import tool; assert tool.value == 8"))
    assert build(project).artifacts[0].proof == "passed"
    assert len(list(Path("dist").glob("*.whl"))) == 1


def test_requirements_that_need_each_other_to_build_are_refused(sdist):
    sdist("hen-1", to_build=["egg"])
    sdist("egg-1", to_build=["hen"])
    with pytest.raises(wheelforge.UsageError, match="needs itself, through"):
        build("pypi:hen")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("absent", "has no package absent. Check the name"),
        ("wheeled", "no sdist of wheeled. Its makers publish only wheels"),
        ("app==7", "no sdist of app==7"),
    ],
)
def test_what_the_index_lacks_is_named(sdist, offer, name, said):
    sdist("app-1")
    offer("wheeled-1")
    assert said in failure(f"pypi:{name}")


@pytest.mark.parametrize(
    "name", ["", "a b", "a[b]", "../a", "a==", "a; os_name=='x'", "a @ https://u:s3cret@h/a"]
)
def test_a_bad_name_is_refused(name):
    with pytest.raises(wheelforge.UsageError, match=r"names no package\. Write pypi:NAME") as caught:
        wheelforge.plan(f"pypi:{name}")
    assert "s3cret" not in str(caught.value)


def test_a_matrix_of_projects_is_built_published_and_downloaded(sdist):
    sdist("app-1")
    sdist("app-2")
    write("mine", sources("mine-3"))
    entries = "".join(f'[[matrix.recipes]]\nrecipe = "{each}"\n' for each in ("pypi:app==1", "mine"))
    Path("wheelforge.toml").write_text(f'[matrix]\narch = "armhf"\npython = "3.11"\n{entries}')
    built = wheelforge.build_matrix()
    assert [job.id for job in built.jobs] == ["app-1-armhf", "mine-armhf"]
    wheelforge.publish("dist", to="site")
    settings = wheelforge.load_settings(from_="site", out="got")
    for name, artifact in zip(["pypi:App==1", "mine"], built.artifacts, strict=True):
        got = wheelforge.download(name, board="pi4-bookworm-32", settings=settings)
        assert ([file.sha256 for file in got.files], got.notes) == ([artifact.sha256], [])
        assert "numpy" not in " ".join(got.install)
    done = cli("download", "app", "--version", "2", "--board", "pi4-bookworm-32", "--from", "site")
    assert "wheelforge build pypi:app==2 --arch armhf --python 3.11\n" in done.stderr
    with pytest.raises(wheelforge.NoMatchError, match="build ITS_FOLDER --arch aarch64"):
        wheelforge.download("mine", board="pi4-bookworm", settings=settings)
    with pytest.raises(wheelforge.UsageError, match="one exact version"):
        wheelforge.download("pypi:app>1", board="pi4-bookworm", settings=settings)
