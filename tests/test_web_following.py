"""What the page shows is true: of the collection as it now is, and of the search that was made."""

import json
from urllib.parse import parse_qs, urlsplit

from browsing import (
    add_filter,
    browser,
    built,
    collection,
    drag,
    draw_box,
    opened,
    page,
    shown_ids,
    shows,
    visit,
)
from lesion_samples import boxed_pictures, planted
from pacs_samples import mock_pacs, multipart
from playwright.sync_api import expect
from samples import picture, save, table
from scan_samples import VOXELS, slices, written
from test_api import ids

__all__ = ["browser", "built", "collection", "page"]


def test_open_page_follows_the_command_line(page, collection, cli):
    first, second, *_, last = ids(collection)
    page.keyboard.press("2")
    for id in (first, second):
        page.click(f"#grid [data-id='{id}'] input")
    # Two labels are swapped, so no count changes.
    swapped = collection[last].label
    assert not cli("label", collection[first].label, last, "-c", collection.folder).status
    assert not cli("label", swapped, first, "-c", collection.folder).status
    expect(page.locator(f"#grid [data-id='{first}'] .name")).to_have_text(swapped)

    assert not cli("remove", second, "-c", collection.folder).status
    expect(page.locator("#grid article")).to_have_count(23)
    expect(page.locator("#selection b")).to_have_text("1 selected")

    visit(page, case=first, like=[last])
    shows(page, collection.search(first, like=[last], k=20))
    assert not cli("remove", first, "-c", collection.folder).status
    expect(page.locator("#reading")).to_be_hidden()
    shows(page, collection.search(like=[last], k=20))


def test_every_view_recovers_from_an_outage(page, collection):
    query = ids(collection)[0]
    page.route("**/api/**", lambda route: route.abort())
    visit(page, case=query)
    expect(page.locator("#query-viewer")).to_contain_text("does not answer")
    for key, view in (("3", "#map"), ("2", "#grid")):
        page.keyboard.press(key)
        expect(page.locator(view)).to_contain_text("does not answer")
    page.unroute("**/api/**")
    expect(page.locator("#grid article")).to_have_count(24)
    page.keyboard.press("3")
    expect(page.locator("#legend button")).to_have_count(3)
    page.keyboard.press("1")
    expect(page.locator("#searched")).to_have_text("Searched for the whole image")
    shows(page, collection.search(query, k=20))


def test_dropped_folder_names_its_damaged_file_and_offers_its_series(page, collection, tmp_path):
    paths = written(tmp_path / "a", slices())
    paths += written(tmp_path / "b", slices(VOXELS[:4] + 50, SeriesInstanceUID="1.2.9"))
    damaged = paths[-1].rename(tmp_path / "cut short.dcm")
    damaged.write_bytes(damaged.read_bytes()[:-100])
    page.set_input_files("#files", [*paths[:-1], damaged])
    expect(page.locator("#skipped")).to_contain_text("Left out: cut short.dcm: ")
    expect(page.locator("#choices button")).to_have_count(2)
    page.locator("#choices").get_by_text("6 slices").click()
    shows(page, collection.search(tmp_path / "a", k=20))

    viewer, searched = page.locator("#query-viewer"), page.locator("#searched")
    expect(searched).to_have_text("Searched for all 6 slices")
    for key, slice in (("ArrowDown", 4), ("ArrowDown", 5)):
        viewer.locator("canvas").press(key)
        expect(viewer).to_contain_text(f"Slice {slice} ")
        page.click("#this-slice")
        expect(searched).to_have_text(f"Searched for slice {slice} alone")
    page.go_back()
    expect(searched).to_have_text("Searched for slice 4 alone")
    expect(viewer).to_contain_text("Slice 4 ")


def test_pictures_as_one_study_with_words_and_the_report_in_full(page, collection, tmp_path):
    report = "The lungs are clear.\n\nA 😀 small  pleural effusion. " + "No change. " * 9
    rows = [(save(tmp_path / f"{n}.png", picture("rows", n)), "s", "p", report) for n in (50, 51)]
    collection.add(table(tmp_path / "more.csv", [("path", "study", "patient", "report"), *rows]))
    page.keyboard.press("T")
    page.keyboard.type("effusions\n")
    shows(page, collection.search(text="effusions", k=20))
    expect(page.locator("#hits mark")).to_have_text("effusion")

    paths = [save(tmp_path / f"new{n}.png", picture("rows", n)) for n in (98, 99)]
    page.set_input_files("#files", paths)
    expect(page.get_by_label("As one study")).to_be_checked()
    shows(page, collection.search(paths, as_study=True, text="effusions", k=20))
    page.locator("#hits article:has(mark) img").click()
    expect(page.locator("#facts .report")).to_contain_text("No change. " * 8)
    expect(page.locator("#facts mark")).to_have_text("effusion")
    expect(page.locator("#case-study button")).to_have_count(2)


def test_found_box_outlasts_a_reload_and_the_query_keeps_its_zoom(page, collection):
    query = ids(collection)[0]
    visit(page, case=query, every=True, same=True)
    box = draw_box(page, (0.3, 0.4), (0.6, 0.6))["box"]
    hits = collection.search(query, box=box, k=40, per_patient=0, include_same_patient=True)
    shows(page, hits[:20])
    page.locator("#hits img").last.click()
    with page.expect_request("**/api/parts") as asked:
        page.reload()
    assert asked.value.post_data_json["hit_outline"] == list(hits[19].outline)

    ours = page.locator("#compare-query")
    expect(page.locator("#compare-title")).to_contain_text("hit 20")
    for key in "0+":
        ours.locator("canvas").press(key)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#compare-title")).to_contain_text("hit 21")
    expect(page.locator("#compare-hit")).to_contain_text("W 255")
    expect(ours).to_contain_text("1.3×")


def test_proposed_box_is_moved_and_a_withheld_differential_says_why(browser, empty, tiny, tmp_path):
    empty.add(boxed_pictures(tmp_path / "lesions", 30), settings=tiny)
    path = save(tmp_path / "a.png", planted(100)[0])
    stranger = save(tmp_path / "b.png", picture("rows"))
    x, y, width, height = empty.search(path).query_box
    with opened(browser, empty) as page:
        page.set_input_files("#files", path)
        expect(page.locator("#searched")).to_have_text("Searched for the proposed box")
        for key in ("B", "ArrowRight", "Enter"):
            page.locator("#query-viewer canvas").press(key)
        expect(page.locator("#searched")).to_have_text("Searched for your box")
        moved = json.loads(parse_qs(urlsplit(page.url).fragment)["box"][0])
        assert 0 < moved[0] - x < 5
        assert moved[1:] == [y, width, height]
        shows(page, empty.search(path, box=moved, k=20))

        page.set_input_files("#files", stranger)
        reason = empty.search(stranger, learned=True).withheld
        expect(page.locator(".withheld")).to_have_text(reason)


def test_box_is_moved_by_a_drag_from_inside_it(page, collection):
    visit(page, case=ids(collection)[0], box=[30, 22, 20, 20])
    expect(page.locator("#searched")).to_have_text("Searched for your box")
    with page.expect_request(lambda sent: '"box":[50,22,20,20]' in (sent.post_data or "")):
        drag(page, "#query-viewer canvas", (0.5, 0.5), (0.75, 0.5))


def test_filter_on_the_querys_own_patient_says_what_is_hidden(page, collection):
    query = next(iter(collection))
    visit(page, case=query.id)
    add_filter(page, "patient", "is", query.patient)
    expect(page.locator("#notices .notice > span:first-child")).to_have_text(
        ["Hidden: 1 hit of the query's own patient."]
    )
    page.get_by_text("Show own patient").click()
    assert collection[shown_ids(page, 1)[0]].patient == query.patient


def test_link_with_a_study_uid_searches_for_that_study_on_the_pacs(browser, collection, tmp_path):
    written(tmp_path / "ct", series := slices())
    listed = {"0020000D": {"Value": ["1.2"]}, "0020000E": {"Value": ["1.2.3"]}}

    def reply(request):
        if request.path.endswith("/series/1.2.3"):
            return 200, *multipart(series)
        is_first_page = "offset=0" in request.path or "offset" not in request.path
        return 200, [listed] if "/1.2/series?" in request.path and is_first_page else []

    with mock_pacs(then=reply) as (address, _), opened(browser, collection, pacs=address) as page:
        home = page.url.partition("#")[0]
        page.goto("about:blank")
        page.goto(f"{home}#study_uid=1.2")
        shows(page, collection.search(tmp_path / "ct", k=20))
        page.goto(f"{home}#study_uid=1.9")
        expect(page.get_by_role("alert")).to_contain_text("cannot be fetched")
        expect(page.locator("#reading")).to_be_hidden()


def test_stored_study_is_searched_for_as_one_among_a_range_of_ages(page, collection, tmp_path):
    rows = [
        (save(tmp_path / f"{n}.png", picture("rows", 50 + n)), f"s{n // 2}", 8 + n // 2)
        for n in range(10)
    ]
    collection.add(table(tmp_path / "more.csv", [("path", "study", "age"), *rows]))
    own = [collection[path].id for path, *_ in rows[:2]]
    visit(page, case=own[0])
    page.get_by_label("As one study").check()
    add_filter(page, "age", "≥", 9)
    add_filter(page, "age", "<", 12)
    hits = collection.search(own, as_study=True, where=["age>=9", "age<12"])
    assert sorted(hit.study for hit in hits) == ["s1", "s2", "s3"]
    shows(page, hits)
    expect(page.locator("#hits .badge").first).to_have_text("1 · 2 images")


def test_slice_that_fills_a_gap_is_not_counted(page, tmp_path):
    paths = written(tmp_path / "ct", slices())
    page.set_input_files("#files", paths[:2] + paths[3:])
    expect(page.locator("#searched")).to_have_text("Searched for all 5 slices")
