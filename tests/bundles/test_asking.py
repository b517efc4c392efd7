"""Requirements files, projects and lock files, by what a dry run makes of them."""

import base64
import json
from pathlib import Path

import pytest

import wheelforge
from bundles.made import BOARD, Index, plan, saved, versions, wheel
from helpers import cli, sha256

TEXT = """# café
A[More] >= 1 \\
    , < 3  # not 3
x ; platform_machine == "x86_64"
b ; platform_machine == "armv7l" and python_full_version == "3.11.2"
-r "sub dir/more.txt"
"""


@pytest.fixture(autouse=True)
def packages(index):
    for version in "123":
        index(f"a-{version}", "c; extra == 'more'")
        index(f"b-{version}")
    index("c-1")


def written(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def from_file(text, **options):
    return versions(requirement_file=written("r.txt", text), **options)


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_file_is_read_as_pip_reads_it_however_it_is_saved(encoding, ending):
    written("sub dir/more.txt", "-c bounds.txt", encoding)
    written("sub dir/bounds.txt", "b<2\nunused==9", encoding)
    assert versions(requirement_file=written("é.txt", TEXT.replace("\n", ending), encoding)) == "a-2 b-1 c-1"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a\nb=1", r"r\.txt:2: 'b=1' is not a requirement"),
        ("-r r.txt", "includes itself"),
        ("-r gone.txt", "Cannot read gone.txt"),
        ("a --config-settings x=1", r"r\.txt:1: unrecognized arguments: --config-settings"),
        ("a --hash=md5:00", "only SHA-256"),
        (
            "-e git+https://u:secret@example.org/a.git",
            r"^git\+https://example.org/a.git is in version control",
        ),
        ("./gone", "gone does not exist"),
        ("a\0", "not text"),
        ("# nothing", "Nothing is required on pi4-bookworm-32"),
        pytest.param("#" * (9 << 20), "over the limit of 8 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, words):
    with pytest.raises(wheelforge.UsageError, match=words):
        from_file(text)


def test_includes_have_a_limit():
    for number in range(30):
        written(f"{number}.txt", f"-r {number + 1}.txt")
    with pytest.raises(wheelforge.UsageError, match="20 deep"):
        from_file("-r 0.txt")


def test_hashes_choose_the_file_and_then_every_package_needs_one(index):
    pure = index("d-1", "c")
    index("d-1", "c", tag="cp311-cp311-manylinux_2_17_armv7l")
    with pytest.raises(wheelforge.UsageError, match="These have none:\n  c==1"):
        from_file(f"d==1 --hash=sha256:{pure}")
    written("r.txt", f"d==1 \\\n --hash=sha256:{'0' * 64} \\\n --hash sha256:{pure}")
    assert plan(requirement_file="r.txt", override="c==1")[0]["d"].origin == "d-1-py3-none-any.whl"
    with pytest.raises(wheelforge.NoFitError, match=r"Add the hash of a file for the board.* to r\.txt:1"):
        from_file(f"c==1 --hash=sha256:{pure}")


def test_index_options_are_followed(index, server):
    other = Index(server, "/other")
    other("a-7")
    other.add(wheel("d-1"), hashed=False)
    other("b-8rc1")
    saved(wheel("a-9"), "wheels")
    assert from_file(f"a\nb\nd\n--extra-index-url {other.url}") == "a-7 b-3 d-1"
    assert from_file(f"--index-url={other.url}\n--pre\nb") == "b-8rc1"
    assert from_file("--no-index\n-f wheels\na") == "a-9"
    assert from_file(f"--no-index\n-f {other.url}/a/\na") == "a-7"
    assert from_file(f"d @ {other.url}/d-1-py3-none-any.whl\nwheels/a-9-py3-none-any.whl") == "a-9 d-1"
    assert index.fetched.count("b-3-py3-none-any.whl") == other.fetched.count("a-7-py3-none-any.whl") == 1


def test_an_index_gets_its_password_and_no_message_does(server, monkeypatch):
    private = Index(server, "/private")
    private("d-1")
    private("e-1")
    path, login = "/private/d-1-py3-none-any.whl", f"Basic {base64.b64encode(b'me:s3cret').decode()}"
    serve = server.files[path]
    server.files[path] = lambda h: serve(h) if h.headers["Authorization"] == login else h.send_error(401)
    server.files["/private/e-1-py3-none-any.whl"] = server.files["/private/f/"] = 403
    monkeypatch.setenv("TOKEN", "s3cret")
    option = f"-i {private.url.replace('//', '//me:${TOKEN}@')}"
    assert from_file(f"{option}\nd") == "d-1"
    for text in (
        f"{option}\ne",
        f"{option}\nf",
        f"{option}\ng",
        f"{option} --what",
        option.removeprefix("-i "),
    ):
        with pytest.raises(wheelforge.WheelforgeError) as raised:
            from_file(text)
        assert "s3cret" not in str(raised.value)


def test_an_application_gives_its_requirements_extras_and_overrides():
    text = """[project]
    name = "My App"
    dependencies = ["a", "gone", "x; os_name == 'nt'"]
    optional-dependencies = { all = ["my-app[Some]"], some = ["b"] }
    [tool.uv]
    override-dependencies = ["gone; sys_platform == 'never'"]
    constraint-dependencies = ["b<3"]
    """
    written("app/pyproject.toml", text.replace("My App", "My_App"))
    assert versions(requirement_file="app/pyproject.toml") == versions("app/pyproject.toml") == "a-3"
    assert versions("./app[all]") == "a-3 b-2"
    with pytest.raises(wheelforge.UsageError, match=r"Give \./app for that"):
        versions("app")
    with pytest.raises(wheelforge.UsageError, match="no extra called al"):
        versions("./app[al]")
    written("app/pyproject.toml", '[project]\nname = "app"\nrequires-python = ">=3.12"')
    with pytest.raises(wheelforge.UsageError, match=r"needs Python >=3\.12"):
        versions("./app")


def test_a_lock_file_gives_its_own_files_or_just_its_versions(index):
    def package(name, data, marker=""):
        file = f'url = "{index.url}/{name}", hashes.sha256 = "{sha256(data)}"'
        return f'[[packages]]\nname = "{name[0]}"\nversion = "{name[2]}"\n{marker}\nwheels = [{{ {file} }}]\n'

    head = 'lock-version = "1.0"\ncreated-by = "test"\n'
    index.add(first := wheel("d-1", "not-locked"))
    index("d-2")
    written("pylock.toml", head + package(*first) + package(*wheel("x-1"), "marker = \"os_name == 'nt'\""))
    assert versions("pylock.toml") == versions(requirement_file="pylock.toml") == "d-1"
    written("pylock.toml", head + package(*wheel("a-2", tag="cp311-cp311-manylinux_2_17_x86_64")))
    with pytest.raises(wheelforge.NoFitError, match=r"give it as -c pylock\.toml"):
        versions("pylock.toml")
    assert versions("a", constraint_file="pylock.toml") == "a-2"
    written("pylock.toml", head.replace("1.0", "2.0") + "packages = []")
    with pytest.raises(wheelforge.UsageError, match=r"pylock\.toml cannot be used"):
        versions("pylock.toml")


@pytest.mark.parametrize(
    ("requirements", "options", "words"),
    [
        (["a"], {"board": None, "arch": "armhf"}, "--arch and --python"),
        ([], {}, "Nothing is named"),
        ([__file__], {}, "is not named as a wheel"),
        (["a"], {"override": "a=2"}, "Write a==2"),
        (["a"], {"override": "a="}, "drop every requirement"),
        (["a"], {"flex": True}, "No runtime of the bundle has a flex build"),
        (["a"], {"trim": True}, "Name them with --model"),
        (["a"], {"test": " "}, "--test is empty"),
    ],
)
def test_a_bad_request_is_refused(requirements, options, words):
    with pytest.raises(wheelforge.UsageError, match=words):
        versions(*requirements, **options)


def test_the_command_reports_a_dry_run_and_writes_nothing():
    done = cli("bundle", "a[more]", "--board", BOARD, "--dry-run", "--json")
    found = [(e["name"], e["source"], e["required_by"]) for e in json.loads(done.stdout)["packages"]]
    assert found == [("a", "index", []), ("c", "index", ["a"])]
    assert not Path("dist").exists()
    done = cli("bundle", "a>3", "--board", BOARD)
    assert (done.returncode, "The newest is 3." in done.stderr) == (1, True)
