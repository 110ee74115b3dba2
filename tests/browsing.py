"""A browser on a served collection, and the steps that a user takes in it."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import study
from test_api import TOKEN, serving

from likecase import Collection
from likecase.cases.case import Kind
from likecase.methods import PRESETS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="module")
def built(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("page")
    default, *_ = PRESETS[Kind.PICTURE]
    with Collection(folder / "archive") as made:
        made.add(study(folder / "study"), methods=[default, "bovw"], settings=tiny)
    return made.folder


@pytest.fixture
def collection(built, tmp_path):
    with Collection(shutil.copytree(built, tmp_path / "archive")) as copy:
        yield copy


@contextmanager
def opened(browser, collection, **settings):
    """Any error in a script, and any breach of the content security policy, fails the test."""
    faults = []
    expect.set_options(timeout=PATIENCE)
    with (
        serving(collection, **settings) as client,
        browser.new_context(viewport={"width": 1300, "height": 800}) as context,
    ):
        context.set_default_timeout(PATIENCE)
        made = context.new_page()
        made.on("pageerror", faults.append)
        made.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        made.goto(f"{client.base_url}/?token={TOKEN}")
        made.wait_for_selector("article.card")
        yield made
    assert not faults


@pytest.fixture
def page(browser, collection):
    with opened(browser, collection, viewer="viewer://open?study={study_uid}") as made:
        yield made


def shows(page, hits):
    """Wait until the page shows these hits, in this order."""
    page.wait_for_function(
        """(wanted) => {
            const cards = document.querySelectorAll("#hits[aria-busy=false] article");
            return [...cards].map((card) => card.dataset.id).join() === wanted;
        }""",
        arg=",".join(hit.id for hit in hits),
    )


def shown_ids(page, count):
    """The ids of the hits, once there are this many."""
    cards = page.locator("#hits[aria-busy=false] article:has(.badge)")
    expect(cards).to_have_count(count)
    return cards.evaluate_all("(cards) => cards.map((card) => card.dataset.id)")


def visit(page, **state):
    """Go to the address that stands for this state, as a bookmark would."""
    page.evaluate(
        """(state) => {
            const pairs = Object.entries(state).map(([key, value]) => [key, JSON.stringify(value)]);
            location.hash = new URLSearchParams(pairs);
        }""",
        state,
    )


def drag(page, selector, *corners):
    """Through these shares of the element."""
    area = page.locator(selector).bounding_box()
    for place, (x, y) in enumerate(corners):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"], steps=2)
        if not place:
            page.mouse.down()
    page.mouse.up()


def lasso(page, *corners):
    drag(page, "#map canvas", *corners)


def draw_box(page, start, end):
    expect(page.locator("#query-viewer .hint")).to_contain_text("Drag a box")
    with page.expect_request(lambda sent: '"box":[' in (sent.post_data or "")) as asked:
        drag(page, "#query-viewer canvas", start, end)
    return asked.value.post_data_json


def answer(page, text):
    page.fill("#ask-text", text)
    page.keyboard.press("Enter")


def add_filter(page, column, comparison, value):
    bar = page.locator(".filters:visible")
    bar.get_by_label("Column to filter by").select_option(column)
    bar.get_by_label("Comparison").select_option(label=comparison)
    bar.get_by_label("Value to filter by").press_sequentially(f"{value}\n")
