"""The page on a collection of over 50,000 cases, which is searched by sketches."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from browsing import add_filter, browser, opened, shown_ids, shows, visit
from crowds import KINDS, PIXELS, Halves, crowd
from playwright.sync_api import expect

from likecase import Collection, Picture
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record
from likecase.searching.quantised_index import QuantisedIndex
from likecase.store.store import DESCRIPTORS

__all__ = ["browser"]

CASES, PICTURES = 50_100, 2 * KINDS


class Shrunk(Halves):
    """Takes a picture of any size, such as the one with which the server warms up."""

    def __call__(self, picture):
        return super().__call__(Picture(picture.image.resize((8, 8))))


def grow(store):
    """Continue a crowd with noisy copies of its descriptors. Reading pictures would be too slow."""
    random, features = np.random.default_rng(0), store.methods.held()["pixels"].features
    first = np.array(store.descriptors(features, [record.number for record in store.cases]))
    parts = []
    with store.changing_cases():
        for n in range(PICTURES, CASES):
            id, digest, patient = f"s{n:011}", n.to_bytes(16), n // 2
            cells = {"label": f"kind {patient % KINDS}", "site": "AB"[patient % 7 == 0]}
            facts = Facts.from_cells(cells | {"patient": f"person-{patient}"})
            listing = Listing(None, Place(f"/archive/{id}.png"), digest=digest)
            record = Record(id, Kind.PICTURE, [listing], stated=facts)
            record.content = record.pixels = digest
            noisy = first[n % PICTURES] + 30 * random.standard_normal(first.shape[1:], "f")
            number, fingerprint = (
                store.cases.save(record),
                random.integers(256, size=1024, dtype="B"),
            )
            parts.append((DESCRIPTORS + features, number, "", noisy))
            parts.append(("fingerprint", number, "", fingerprint))
        store.parts.put(parts)


@pytest.fixture
def large(tmp_path):
    with Collection(tmp_path / "large") as made:
        made.add(crowd(tmp_path / "scans", PICTURES), methods=[replace(PIXELS, features=Shrunk())])
        grow(made.testbed().store)
        made.refit()
        with made._searcher.current() as snapshot:
            assert isinstance(snapshot.index("pixels"), QuantisedIndex)
        yield made


def test_large_collection_is_paged_filtered_refined_and_exported(browser, large):
    every = large.cases.ids()
    with opened(browser, large) as page:
        page.keyboard.press("2")
        page.wait_for_selector("#grid article")
        page.locator("#grid").evaluate("(grid) => (grid.scrollTop = grid.scrollHeight)")
        expect(page.locator("#grid article").last).to_have_attribute("data-id", every[-1])
        add_filter(page, "site", "contains", "a")
        add_filter(page, "label", "is not", "kind 0")
        page.click("#select-all")
        wanted = sum(n // 2 % 7 > 0 and n // 2 % KINDS > 0 for n in range(CASES))
        expect(page.locator("#selection b")).to_have_text(f"{wanted:,} selected")

        where = ["site~a", "label!=kind 0"]
        visit(page, case=every[2], where=where)
        shows(page, hits := large.search(every[2], where=where, k=20))
        page.click(f"[data-id='{hits[3].id}'] .like")
        shows(page, large.search(every[2], where=where, like=hits[3:4], k=20))
        page.get_by_text("Options").click()
        page.get_by_label("Those whose marking would teach the most").check()
        page.keyboard.press("Escape")
        shows(page, large.search(every[2], where=where, like=hits[3:4], suggest=True, k=20))
        first = shown_ids(page, 20)
        page.click("#more")
        both = shown_ids(page, 40)
        assert both[:20] == first
        assert len(set(both)) == 40
        with page.expect_download() as download:
            page.get_by_text("Export CSV").click()
        rows = csv.DictReader(download.value.path().read_text().splitlines())
        assert [row["id"] for row in rows] == both
