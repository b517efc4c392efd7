"""A site's page, in Chromium."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import pinned
from release.samples import archive, wheel
from wheelforge import publish

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, site):
    """show() publishes dist/ and opens the page, which must load nothing else and log nothing."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url.partition("#")[0]))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))

    def open_page(fragment=""):
        publish("dist", to="site", allow_unproved=True)
        page.goto(f"{site.url}/{fragment}")
        return page

    yield open_page
    page.close()
    assert events == [f"{site.url}/"]


def test_each_board_gets_its_own_lines(show, site):
    plain, small, libraries = wheel(), wheel(arch="armhf"), archive()
    wheel("0.9"), wheel("1.0+flex", variants={"flex": "on"}, proof={"status": "not run"})
    page = show()
    offers, picker = page.locator("article:visible"), page.get_by_label("Board and system")
    expect(offers).to_have_count(0)
    picker.select_option("pi4-bookworm")
    expect(offers.locator("h2")).to_have_text(["demo 1.0", "demo 1.0+flex"])
    expect(offers.first.locator(".install")).to_contain_text(
        f"pip install '{site.url}/files/{plain.name}#sha256="
    )
    expect(offers.first).to_contain_text(libraries.name)
    expect(offers.last).to_contain_text("never run")
    picker.select_option("beaglebone-bookworm-32")
    expect(offers).to_contain_text([small.name])
    expect(offers).to_contain_text("python3-numpy")
    assert page.url.endswith("#beaglebone-bookworm-32")
    picker.select_option("pi-zero-bookworm-32")
    expect(offers).to_have_count(0)
    expect(page.get_by_text("No wheel here runs")).to_be_visible()
    for link in page.locator("td a").evaluate_all("links => links.map(a => decodeURIComponent(a.pathname))"):
        assert Path(f".{link}").is_file()


def test_a_core_under_two_names_has_lines_for_both(show, site):
    wheel("2.14.1", name="tflite_runtime", recipe="tflite")
    wheel("2.22.0+snapshot.1", name="tflite_runtime", recipe="tflite", label="snapshot.1")
    wheel("2.1.5+wheelforge", name="ai_edge_litert", recipe="litert", label="wheelforge")
    page = show("#pi4-bookworm")
    offers = page.locator("article:visible")
    expect(offers.locator("h2")).to_have_text(["litert 2.1.5+wheelforge", "tflite 2.22.0+snapshot.1"])
    expect(offers.first.locator(".install")).to_contain_text("/files/ai_edge_litert-2.1.5%2Bwheelforge-cp311")
    expect(page.locator("details pre")).to_have_text(
        [
            f"pip install --no-deps --index-url '{site.url}/simple/' {name} && pip install {name}"
            for name in ("ai-edge-litert", "tflite-runtime")
        ]
    )


def test_a_tidl_build_is_offered_only_where_its_release_may_be(show):
    wheel("1.0+tidl.10.1.0.2", python="3.12", variants={"tidl": "10_01_00_02"})
    page = show()
    for name, count in {"tda4vm-sdk10": 1, "tda4vm-sdk11": 0, "pi4-noble": 0}.items():
        page.get_by_label("Board and system").select_option(name)
        expect(page.locator("article:visible")).to_have_count(count)


def test_the_install_line_works_in_a_shell(show, tmp_path):
    python = "{}.{}".format(*sys.version_info)
    wheel("1.0+flex", "x86_64", python)
    line = show(f"#x86_64-{python}").locator(".install:visible").inner_text()
    # This Python's pip stands in for that of a new venv, which is slow to make.
    (pip := tmp_path / "demo-env/bin/pip").parent.mkdir(parents=True)
    pip.symlink_to(Path(sys.executable).with_name("pip"))
    env = {"HOME": str(tmp_path), "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_TARGET": "target"}
    pinned.run(["/bin/sh", "-c", line], env=env)
    assert "1.0+flex" in Path("target/demo/__init__.py").read_text()


def test_words_from_records_stay_text(show):
    words = '"><img src=x></script><script>document.title=1</script>{{ 7 }}&amp;'
    wheel(needed_on_board=[words], proof={"status": words})
    page = show("#pi4-bookworm")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    expect(page.locator("article:visible")).to_contain_text(words)
    expect(page.locator("table")).to_contain_text(words)
