"""The page's main paths, in a browser."""

import csv

from browsing import answer, browser, built, collection, draw_box, lasso, page, shows
from PIL import Image
from playwright.sync_api import expect
from samples import picture, save, save_dicom
from scan_samples import slices, written
from test_api import TOKEN, ids

__all__ = ["browser", "built", "collection", "page"]


def test_upload_box_feedback_topic_and_export_agree_with_the_library(page, collection, tmp_path):
    path = save(tmp_path / "new.png", picture("rows", 99))
    page.set_input_files("#files", path)
    shows(page, whole := collection.search(path, k=20))
    likeliest = collection.search(path, learned=True).differential[0]
    expect(page.locator(".likely").first).to_contain_text(likeliest.label)
    assert TOKEN not in page.url

    box = draw_box(page, (0.25, 0.5), (0.75, 0.7))["box"]
    assert box[:3] == [20, 32, 40]
    shows(page, boxed := collection.search(path, box=box, k=20))
    page.go_back()
    shows(page, whole)
    page.go_forward()
    shows(page, boxed)

    page.click(f"[data-id='{boxed[0].id}'] .like")
    shows(page, liked := collection.search(path, box=box, k=20, like=boxed[:1]))
    page.click(f"[data-id='{liked[-1].id}'] .unlike")
    shows(page, collection.search(path, box=box, k=20, like=boxed[:1], unlike=liked[-1:]))

    page.get_by_text("Save as topic").click()
    answer(page, "stripes")
    expect(page.locator("#rank")).to_have_value("topic:stripes")
    assert (collection.topics["stripes"].like, collection.topics["stripes"].unlike) == (1, 1)
    shows(page, final := collection.search(path, box=box, k=20, topic="stripes"))

    for name in ("CSV", "sheet"):
        with page.expect_download() as download:
            page.get_by_text(f"Export {name}").click()
        download.value.save_as(tmp_path / name)
    rows = csv.DictReader((tmp_path / "CSV").read_text().splitlines())
    assert [row["id"] for row in rows] == [hit.id for hit in final]
    assert Image.open(tmp_path / "sheet").format == "PNG"


def test_series_scrolls_takes_a_ct_window_and_is_boxed_on_its_slice(page, collection, tmp_path):
    page.set_input_files("#files", written(tmp_path / "ct", slices()))
    viewer = page.locator("#query-viewer")
    expect(viewer).to_contain_text("Slice 3 ")
    viewer.locator("canvas").hover()
    page.mouse.wheel(0, 100)
    expect(viewer).to_contain_text("Slice 4 ")
    viewer.get_by_label("Window preset").select_option("Brain")
    expect(viewer).to_contain_text("L 40  W 80")
    asked = draw_box(page, (0.25, 0.4), (0.75, 0.6))
    assert asked["slice"] == 4
    shows(page, collection.search(tmp_path / "ct", box=asked["box"], slice=4, k=20))


def test_keyboard_alone_picks_a_case_marks_a_hit_and_compares(page, collection):
    case = page.locator("article.card").nth(1).get_attribute("data-id")
    for key in ("h", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    shows(page, plain := collection.search(case, k=20))
    page.keyboard.press("l")
    shows(page, collection.search(case, k=20, like=plain[1:2]))
    with page.expect_response("**/api/parts") as matching_parts:
        page.keyboard.press("Enter")
    assert matching_parts.value.json()["hit"]["values"]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#compare-title")).to_contain_text("hit 3")
    page.keyboard.press("Escape")
    expect(page.locator("#compare")).to_be_hidden()
    page.locator("#query-viewer canvas").focus()
    for key in ("b", "Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Clear box")).to_be_visible()


def test_markup_given_as_a_label_to_a_selection_stays_text(page, collection):
    label = "<img src=x onerror=alert(1)>"
    page.click("[data-view=browse]")
    page.locator("#grid input").nth(1).click()
    page.locator("#grid input").nth(3).click(modifiers=["Shift"])
    expect(page.locator("#selection")).to_contain_text("3 selected")
    page.get_by_text("Set label").click()
    answer(page, label)
    expect(page.locator("#grid .name", has_text=label)).to_have_count(3)
    assert ids(collection, label) == ids(collection)[1:4]

    page.click("[data-view=map]")
    page.locator("#legend").get_by_text(label).click()
    expect(page.locator("#collection-title")).to_contain_text("3 cases")
    lasso(page, (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    expect(page.locator("#selection")).to_contain_text("3 selected")
    assert page.locator("img[src=x]").count() == 0


def test_suggested_topic_filter_and_viewer_link_take_effect(page, collection, tmp_path):
    collection.add([picture("rows", n) for n in range(20, 26)], labels=["rows"] * 6)
    collection.topics.train_each()
    known = save_dicom(tmp_path / "known.dcm", picture("blot", 70), StudyInstanceUID="1.2.77")
    collection.add(known)
    page.reload()
    page.wait_for_selector("article.card")
    page.set_input_files("#files", path := save(tmp_path / "new.png", picture("rows", 99)))
    page.get_by_text("Use this topic").click()
    expect(page.locator("#rank")).to_have_value("topic:rows")
    page.locator("#results").get_by_label("Column to filter by").select_option("modality")
    page.locator("#results").get_by_label("Value to filter by").press_sequentially("CT\n")
    shows(page, collection.search(path, topic="rows", where={"modality": "CT"}))
    page.locator("#hits img").click()
    link = page.get_by_text("Open in my viewer")
    expect(link).to_have_attribute("href", "viewer://open?study=1.2.77")


def test_page_keeps_its_token_for_bookmarks_and_says_when_it_has_none(page, tmp_path):
    home = page.url
    page.goto(home)
    page.wait_for_function("() => document.querySelector('.card img')?.naturalWidth")
    assert page.context.cookies() == []
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator(".notice.error")).to_contain_text("Open the link")
    opener = tmp_path / "open.html"
    opener.write_text(f'<meta http-equiv="refresh" content="0; url={home}?token={TOKEN}">')
    page.goto(opener.as_uri(), wait_until="commit")
    page.wait_for_selector("article.card")


def test_broken_upload_shows_its_cause(page):
    page.set_input_files("#files", {"name": "a.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("it is damaged")


def test_several_labels_are_shown_counted_and_filtered_one_by_one(page, collection):
    collection.label("rows|wide", ids(collection, "rows")[:3])
    page.keyboard.press("3")
    expect(page.locator("#legend button", has_text="rows")).to_have_text("rows8")
    page.locator("#legend button", has_text="wide").click()
    page.keyboard.press("2")
    expect(page.locator("#grid article .name")).to_have_text(["rows, wide"] * 3)


def test_hits_of_the_querys_own_patient_are_counted_and_can_be_shown(page, collection):
    page.locator("#hits article").first.click()
    hidden = page.locator(".notice", has_text="1 hit of the query's own patient")
    hidden.get_by_role("button", name="Show own patient").click()
    expect(hidden).to_have_count(0)
    expect(page.locator("#hits[aria-busy=false] article")).to_have_count(12)
