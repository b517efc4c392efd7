"""The page, in Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import wheelforge
from helpers import CHECKOUT
from tflite_models import custom, one_operator, residual_network, write

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser):
    """show(model) opens its page, which must load nothing else and log nothing."""
    page, events, file = browser.new_page(offline=True), [], Path("page.html").resolve()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_page(model):
        wheelforge.inspect(model, html=file)
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [file.as_uri()]


def test_every_graph_is_drawn_and_listed(show):
    page = show(CHECKOUT / "recipes/tflite/proof/flex_lstm_tensorlist.tflite")
    sections = page.locator("section").all()
    assert [each.locator(".operators tr[id]").count() for each in sections] == [20, 1, 18]
    assert sections[0].locator(".tensors tr[id]").count() == 40
    page.get_by_role("link", name="2 while_body").click()
    expect(sections[2].locator("svg .flex")).to_contain_text("TensorListSetItem")
    broken = "links => links.map(a => a.getAttribute('href')).filter(id => !document.querySelector(id))"
    assert page.locator("a").evaluate_all(broken) == []


def test_a_box_leads_to_its_row_and_back(show):
    page = show(residual_network("m.tflite", 200))
    box = page.locator("svg a.built-in").nth(151)
    box.click()
    row = page.locator("tr:target")
    expect(row).to_be_in_viewport()
    expect(row).to_contain_text("151ADD")
    page.locator(".picture").evaluate("pane => pane.scrollTo(0, 0)")
    expect(box).not_to_be_in_viewport()
    row.get_by_role("link").first.click()
    expect(box).to_be_in_viewport()


def test_a_wide_graph_is_legible_until_it_is_fitted(show):
    page = show(write("m.tflite", OperatorCodes=[{}], Subgraphs=[{"Operators": [{}] * 100}]))
    box = page.locator("svg rect").first
    box.scroll_into_view_if_needed()
    assert box.bounding_box()["height"] > 28
    page.get_by_label("Fit to width").check()
    assert page.locator("svg").bounding_box()["width"] < page.viewport_size["width"]


def test_names_stay_text_and_fit_their_boxes(show):
    name = '"></text></svg><img src=x><script>document.title=1</script>{{ 7 }}&amp;'
    page = show(one_operator("<i>.tflite", code=custom(name), tensor={"Name": name}, graph={"Name": name}))
    assert page.locator("img, script, i").count() == 0
    assert page.title() == "<i>.tflite"
    for place in ("#g0o0 .name", "#g0t0 .name", "section h2"):
        expect(page.locator(place)).to_contain_text(name)
    box = page.locator("svg .custom")
    box.scroll_into_view_if_needed()
    expect(box).to_contain_text(name[:20])
    assert box.locator("text").first.bounding_box()["width"] < box.locator("rect").bounding_box()["width"]
