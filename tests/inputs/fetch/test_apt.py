from wheelforge.inputs.fetch import apt


def configure_apt(tmp_path, monkeypatch, sources):
    (tmp_path / "sources.list").write_text(sources)
    lines = (
        f'Dir::Etc::SourceList "{tmp_path}/sources.list"; Dir::Etc::SourceParts "-"; Dir::Cache "{tmp_path}";'
    )
    (tmp_path / "apt.conf").write_text(lines)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(apt, "_UBUNTU_TEMPLATE", tmp_path / "Debian.info")


def test_debians_mirrors_come_from_its_sources(tmp_path, monkeypatch):
    (tmp_path / "list").write_text("https://listed.example/debian\n")
    sources = f"""
        deb http://mirror.example/debian bookworm main
        deb http://mirror.example/debian bookworm-updates main
        deb http://mirror.example/debian-security bookworm-security main
        deb http://vendor.example/linux/debian bookworm stable
        deb mirror+file://{tmp_path}/list trixie main
    """
    configure_apt(tmp_path, monkeypatch, sources)
    assert apt.mirrors.__wrapped__() == ["http://mirror.example/debian/", "https://listed.example/debian"]


def test_on_ubuntu_they_come_from_the_template(tmp_path, monkeypatch):
    configure_apt(tmp_path, monkeypatch, "deb http://mirror.example/ubuntu noble main")
    template = "Suite: stable\nBaseURI: http://first.example/debian/\n\nBaseURI: http://security.example/\n"
    (tmp_path / "Debian.info").write_text(template)
    assert apt.mirrors.__wrapped__() == ["http://first.example/debian/"]
