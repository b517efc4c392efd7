"""The page, in Chromium."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from wheelforge.verify.benching import BenchResult, Figures, Row
from wheelforge.verify.benching.page import write_page

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
NAME = '"></svg><img src=x><script>document.title=1</script>{{ 7 }}&amp;'
FIGURES = Figures(90, 30, 12, 11, 50, 10, 16, None, None, emulated=True)
ROWS = [
    Row(NAME, "a.whl", NAME, 1, "ok", FIGURES, 1e-7),
    Row(NAME, NAME, "npu", 4, "ok", replace(FIGURES, median_ms=4, p90_ms=5), fallback=NAME),
    Row("b.tflite", "a.whl", "npu", 1, "failed", problem=NAME),
]


def test_bars_are_to_scale_and_names_stay_text():
    write_page(
        file := Path("page.html").resolve(), BenchResult(NAME, "aarch64", "QEMU", ROWS, {}, lost=False)
    )
    with sync_playwright() as playwright:
        page, events = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True),
            [],
        )
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(file.as_uri())
        chart = page.locator("[data-chart=median_ms]")
        whole = chart.locator("svg").first.bounding_box()["width"]
        shares = [bar.bounding_box()["width"] / whole for bar in chart.locator("rect").all()]
        assert shares == pytest.approx([10 / 16, 4 / 16], abs=0.01)
        expect(chart).to_contain_text("(emulated)")
        expect(chart).to_contain_text("fell back")
        assert page.locator("img, script, [data-chart=peak_bytes]").count() == 0
        for place in ("h1", "h2", ".label", "li:last-child", "[data-status=failed] .remark"):
            expect(page.locator(place).first).to_contain_text(NAME)
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert events == [file.as_uri()]
