"""The page's main path in a second browser."""

import json
from urllib.parse import parse_qs, urlsplit

from browsing import built, collection
from browsing_firefox import ENTER, ESCAPE, firefox
from samples import picture, save
from scan_samples import slices, written
from test_api import TOKEN, serving

__all__ = ["built", "collection", "firefox"]


def test_dropped_folder_and_pasted_picture_are_searched_and_a_hit_is_labelled(
    firefox, collection, tmp_path
):
    def shows(hits):
        firefox.expect("#hits[aria-busy=false] article", [hit.id for hit in hits], "dataset.id")

    written(tmp_path / "export" / "ct", slices())
    pasted = save(tmp_path / "new.png", picture("rows", 99))
    with serving(collection) as client:
        firefox.call("WebDriver:Navigate", url=f"{client.base_url}/?token={TOKEN}")
        firefox.expect("#results-title", ["Or pick a case"])
        firefox.drop(tmp_path / "export")
        firefox.expect("#searched", ["Searched for all 6 slices"])
        shows(collection.search(tmp_path / "export", k=20))

        firefox.paste(pasted)
        firefox.expect("#searched", ["Searched for the whole image"])
        shows(collection.search(pasted, k=20))
        firefox.drag("#query-viewer canvas", (-90, -60), (80, 70))
        firefox.expect("#searched", ["Searched for your box"])
        address = urlsplit(firefox.call("WebDriver:GetCurrentURL"))
        box = json.loads(parse_qs(address.fragment)["box"][0])
        shows(hits := collection.search(pasted, box=box, k=20))
        firefox.click("#hits .like")
        shows(hits := collection.search(pasted, box=box, like=hits[:1], k=20))

        firefox.click("#hits img")
        firefox.expect("#compare-actions .edit", ["Edit label"])
        firefox.press("e", *"zebra", ENTER)
        firefox.expect("#toast", ["Labelled 1 case “zebra”.Undo"])
        assert collection[hits[0].id].label == "zebra"
        firefox.press(ESCAPE)
        firefox.expect("#compare", [False], "open")
        firefox.press("3")
        firefox.expect("#legend button:last-child", ["zebra1"])
