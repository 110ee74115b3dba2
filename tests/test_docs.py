"""The manual's examples, run page by page on made-up inputs under the names that they use."""

import re
import shlex
import shutil
from glob import glob
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook
from reports import studied
from samples import KINDS, picture, save, save_dicom, table
from scan_samples import (
    anatomy,
    export,
    itk_file,
    itk_series,
    patient,
    slices,
    structure_set,
    written,
    zipped,
)
from stand_ins import cohort, tiny_dinov2
from typer.main import get_command

from likecase import Collection
from likecase.cli.commands import app
from likecase.features.network import checkpoint

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

ONLY_PARSED = re.compile(r"likecase (serve|demo)|--cluster|https://|weights=\w+/")
"""These need a server, a cluster, a PACS or a download."""
SHORTENED = {"reproduce": ["--quick", "--seeds", "1", "--words", "20"]}
SOME_ID = re.compile(r"ID|(?=.*\d)[a-z2-7]{12}")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [text for name, text in found if re.fullmatch(language, name)]


def commands(page):
    lines = "".join(blocks(page, "|sh|bash")).replace("\\\n", "")
    return re.findall(r"^(?:\w+=(?:\$\(.*?\)|\S+) )*(likecase .*)", lines, re.M)


def having(examples):
    return pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)


def make_pictures():
    rows = [
        (save(Path(f"images/{kind}{n}.png"), picture(kind, n)), kind, "MR", kind, n % 2)
        for kind in KINDS
        for n in range(6)
    ]
    for name in ("labels.csv", "manifest.csv"):
        table(Path(name), [("path", "label", "modality", "organ", "split"), *rows])
    for name in ("query.png", "image.png"):
        save(Path(name), picture("rows", 20))
    save_dicom(Path("query.dcm"), picture("rows", 21, (280, 400)))
    save_dicom(Path("more.dcm"), picture("rows", 22))
    np.save("vectors.npy", vectors := np.random.default_rng(0).normal(size=(len(rows), 8)))
    np.save("query.npy", vectors[0])


def make_scans():
    shutil.copytree(export(Path("export")), "scans")
    written(Path("study"), patient(4))
    zipped(Path("study"))
    itk_file("brain.nii.gz", itk_series("study"))
    rows = [("PatientID", "diagnosis"), ("P1", "cyst"), ("P2", "abscess")]
    table(Path("diagnoses.csv"), rows)
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save("diagnoses.xlsx")
    # Large enough, and so placed, as to hold the marks of the examples.
    for n, name in enumerate(("new-ct", "ct-a", "ct-b"), 3):
        voxels, depths = anatomy(n, (9, 400, 350)), 3 * np.arange(9) - 167
        written(Path(name), slices(voxels, depths=depths, SeriesInstanceUID=f"1.2.{n}"))
    lesions = [(name, 99, 99, 4) for name in ("ct-a", "ct-b")]
    table(Path("lesions.csv"), [("path", "x", "y", "z"), *lesions])
    Path("new-ct/0.dcm").rename("new-ct/0042.dcm")
    structure_set("rtstruct.dcm", [("nodule", "GTV", [(-146 / 3, 340, 290, 30)])])


def make_subjects():
    regions, _ = cohort(Path.cwd())
    Path("tables").mkdir()
    text = regions.read_text().replace("s0,", "Caltech_0051456,").replace(",", "\t")
    Path("tables/thickness.tsv").write_text(text)
    (stats := Path("freesurfer/new-subject/stats")).mkdir(parents=True)
    rows = "".join(f"region{n} 2.{n}\n" for n in range(10))
    for side in ("lh", "rh"):
        header = f"# hemi {side}\n# ColHeaders StructName ThickAvg\n"
        (stats / f"{side}.aparc.stats").write_text(header + rows)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return Path(tiny_dinov2(tmp_path_factory.mktemp("network")))


@pytest.fixture
def desk(page, network, tmp_path, monkeypatch):
    """A working folder with the page's inputs, and the tiny network in place of the default."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "fetch", lambda *_: network)
    if page.name == "brain-regions.md":
        make_subjects()
        return
    make_pictures()
    if page.name == "words-and-studies.md":
        studied(Path.cwd(), 5)
        table(Path("texts.csv"), [("text", "cause"), ("cough", "cause0")])
    if re.search(r"export/|scans/", page.read_text("utf-8")):
        make_scans()
    with Collection("archive") as archive:
        archive.add("labels.csv")


def filled(words):
    """As a shell would expand them, and with another stored case for each id."""
    words = [found for word in words for found in sorted(glob(word)) or [word]]
    if not any(map(SOME_ID.fullmatch, words)):
        return words
    with Collection(words[words.index("-c") + 1]) as collection:
        ids = iter([case.id for case in collection])
    return [next(ids) if SOME_ID.fullmatch(word) else word for word in words]


@having(Path.exists)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@having(lambda page: blocks(page, "python"))
@pytest.mark.usefixtures("desk")
def test_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@having(commands)
@pytest.mark.usefixtures("desk")
def test_commands_run(page, cli):
    for line in commands(page):
        _, name, *words = shlex.split(line, comments=True)
        if ONLY_PARSED.search(line):
            get_command(app).commands[name].make_context(name, words)
            continue
        run = cli(name, *filled(words), *SHORTENED.get(name, ()))
        assert run.status == 0, f"{line}\n{run.err}"
        assert "no hits" not in run.out, f"{line}\n{run.err}"
