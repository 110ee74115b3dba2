"""Labels, marks and topics on the page: none is lost, and none lands on the wrong case."""

from browsing import add_filter, answer, browser, built, collection, lasso, page, shows, visit
from playwright.sync_api import expect
from samples import picture, save
from test_api import ids

__all__ = ["browser", "built", "collection", "page"]


def labels(collection):
    return [case.label for case in collection]


def grid_card(page, id):
    return page.locator(f"#grid [data-id='{id}']")


def test_empty_box_clears_no_label_and_every_change_can_be_undone(page, collection):
    before, toast = labels(collection), page.locator("#toast")
    page.keyboard.press("2")
    page.keyboard.press("A")
    expect(page.locator("#selection")).to_contain_text("24 selected")
    page.get_by_text("Set label").press("Enter")
    for text in ("", " | "):
        answer(page, text)
        expect(page.locator("#ask-title")).to_have_text("Label 24 cases")
    page.get_by_text("Clear labels").click()
    expect(page.locator("#ask-title")).to_have_text("Clear the labels of 24 cases?")
    page.keyboard.press("Enter")
    expect(page.locator("#ask")).to_be_hidden()
    assert labels(collection) == before

    page.keyboard.press("E")
    page.get_by_label("What becomes of their other labels").select_option("add")
    answer(page, "zebra")
    expect(toast).to_contain_text("Added “zebra” to 24 cases")
    assert labels(collection) == [f"{label}|zebra" for label in before]
    page.keyboard.press("Control+z")
    expect(toast).to_contain_text("Undid")
    assert labels(collection) == before


def test_selection_holds_only_what_the_filters_show(page, collection):
    every, selection = ids(collection), page.locator("#selection")
    page.keyboard.press("2")
    grid_card(page, every[0]).locator("input").click()
    selection.get_by_text("Clear").click()
    grid_card(page, every[5]).locator("input").click(modifiers=["Shift"])
    expect(selection.locator("b")).to_have_text("1 selected")
    grid_card(page, every[2]).locator("input").click(modifiers=["Shift"])
    expect(selection.locator("b")).to_have_text("4 selected")
    add_filter(page, "site", "is not", "A")
    expect(selection.locator("b")).to_have_text("2 selected")
    page.get_by_text("Set label").click()
    answer(page, "odd")
    expect(page.locator("#grid .name", has_text="odd")).to_have_count(2)
    assert ids(collection, "odd") == every[2:4]


def test_keyboard_keeps_its_place_through_a_save(page, collection):
    every = ids(collection)
    collection.label(None, every[9:13])
    page.keyboard.press("2")
    expect(page.locator("#grid .name", has_text="No label")).to_have_count(4)
    expect(grid_card(page, every[9]).locator(".facts")).to_contain_text(".png")
    grid_card(page, every[9]).focus()
    page.keyboard.press("E")
    answer(page, "first")
    expect(grid_card(page, every[9])).to_contain_text("first")
    page.keyboard.press("ArrowRight")
    expect(grid_card(page, every[10])).to_be_focused()

    # Under this filter a labelled case leaves, and the next takes its place.
    page.locator("#collection").get_by_role("button", name="No label").click()
    expect(page.locator("#grid article")).to_have_count(3)
    grid_card(page, every[10]).focus()
    for label in ("second", "third"):
        page.keyboard.press("e")
        answer(page, label)
    expect(page.locator("#grid article")).to_have_count(1)
    assert labels(collection)[9:13] == ["first", "second", "third", None]


def test_like_keeps_the_scroll_and_a_double_click_likes_once(page, collection):
    query = ids(collection)[0]
    visit(page, case=query, every=True)
    shows(page, hits := collection.search(query, k=20, per_patient=0))
    page.locator(f"[data-id='{hits[-1].id}'] .like").hover()
    assert (scrolled := page.locator("#hits-scroll").evaluate("(list) => list.scrollTop"))
    page.mouse.down(), page.mouse.up()
    shows(page, collection.search(query, k=20, per_patient=0, like=hits[-1:]))
    assert page.locator("#hits-scroll").evaluate("(list) => list.scrollTop") >= scrolled - 60
    page.locator("#hits .like").last.hover()
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    expect(page.locator("#feedback")).to_contain_text("1 like")


def test_marks_saved_under_a_topic_join_its_examples(page, collection):
    query, *examples = ids(collection, "rows")[:5]
    collection.topics.train("stripes", examples, method="bovw")
    expect(page.locator("#rank option", has_text="stripes")).to_have_count(1)
    visit(page, case=query, topic="stripes")
    shows(page, hits := collection.search(query, topic="stripes", k=20))
    expect(page.locator("#method")).to_have_value("bovw")
    page.click(f"[data-id='{hits[-1].id}'] .unlike")
    page.get_by_text("Save as topic").click()
    expect(page.get_by_label("The query is an example too")).not_to_be_checked()
    page.keyboard.press("Enter")
    expect(page.locator("#feedback")).to_be_hidden()
    topic = collection.topics["stripes"]
    assert (topic.like, topic.unlike, topic.method) == (4, 1, "bovw")

    shows(page, hits := collection.search(query, topic="stripes", k=20))
    page.locator("#hits img").first.click()
    page.get_by_text("Search from this case").click()
    shows(page, collection.search(hits[0], k=20))
    expect(page.locator("#rank")).to_have_value("")


def test_map_selects_by_lasso_and_by_keyboard_and_pinches(page, collection):
    found = collection.cases.map()
    page.set_viewport_size({"width": 390, "height": 600})
    page.keyboard.press("3")
    expect(page.locator("#collection-title")).to_contain_text("24 cases")
    canvas, count = page.locator("#map canvas"), page.locator("#selection b")
    area = canvas.bounding_box()
    assert area["height"] > 250
    lasso(page, (0.01, 0.01), (0.99, 0.01), (0.01, 0.99))
    above_diagonal = int((found.points.sum(1) < 1).sum())
    assert 0 < above_diagonal < 24
    expect(count).to_have_text(f"{above_diagonal} selected")
    page.locator("#selection").get_by_text("Clear").click()

    for key in ["-", "-", *["ArrowLeft"] * 4, *["ArrowUp"] * 4]:
        canvas.press(key)
    for across in ("ArrowRight", "ArrowLeft", "ArrowRight", "ArrowLeft", "ArrowRight"):
        for key in [*["S", across, across] * 4, "S", "ArrowDown", "ArrowDown"]:
            page.keyboard.press(key)
    expect(count).to_have_text("24 selected")
    page.locator("#selection").get_by_text("Clear").click()

    canvas.press("0")
    touch = page.context.new_cdp_session(page)
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    for kind, reach in (("touchStart", 20), ("touchMove", 50), ("touchMove", 100)):
        fingers = [{"x": x + way * reach, "y": y, "id": way + 1} for way in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    lasso(page, (0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99))
    expect(count).not_to_have_text("24 selected")


def test_audit_steps_through_its_findings_and_a_key_accepts_each_fix(page, collection, tmp_path):
    image, other = picture("rows", 40), picture("blot", 41)
    copies = [save(tmp_path / f"copy{n}.png", image) for n in range(3)]
    collection.add(copies, labels=["rows", "rows", "blot"])
    collection.add([save(tmp_path / f"twin{n}.png", other) for n in range(2)], labels=["blot"] * 2)
    page.keyboard.press("4")
    fix = page.locator("#audit-fix")
    expect(fix).to_contain_text("Label all “rows”")
    page.keyboard.press("A")
    expect(fix).to_contain_text("They now have the same labels")
    assert collection[copies[2]].label == "rows"
    page.keyboard.press("z")
    expect(fix).to_contain_text("Label all “rows”")

    page.keyboard.press("ArrowDown")
    expect(fix).to_contain_text("Remove 1 spare case")
    page.keyboard.press("a")
    page.locator("#ask").get_by_role("button", name="Remove").click()
    expect(fix).to_contain_text("None is spare")
    page.keyboard.press("ArrowLeft")
    expect(fix).to_contain_text("No copy is left")
    assert len(collection) == 24 + 4


def test_audit_fixes_one_doubtful_label_at_a_double_click_and_removes_a_blank(
    page, collection, tmp_path
):
    kinds = ["rows", "blot"] * 8
    pictures = [picture(kind, 60 + n) for n, kind in enumerate(kinds)]
    blank = save(tmp_path / "blank.png", 0 * picture())
    collection.add([*pictures, blank], labels=["blot", "rows", *kinds[2:], "blot"])
    doubts = collection.audit().to_json()["wrong_labels"]
    before = {case.id: case.label for case in collection}
    page.keyboard.press("4")
    page.locator("#checks").get_by_text("Doubtful labels").click()
    page.click("#accept")
    expect(page.locator("#finding-title")).to_contain_text("2 of ")
    page.locator("#accept").hover()
    page.mouse.down(click_count=2), page.mouse.up(click_count=2)

    page.locator("#checks").get_by_text("Blank images").click()
    expect(page.locator("#finding-cases .origin")).to_have_text("blank.png")
    del before[collection[blank].id]
    page.keyboard.press("A")
    page.locator("#ask").get_by_role("button", name="Remove").click()
    expect(page.locator("#audit-fix")).to_contain_text("It has been removed")
    fixed = {doubts[0]["case"]["id"]: doubts[0]["suggested_label"]}
    assert {case.id: case.label for case in collection} == before | fixed != before
