import re
from pathlib import Path

import pytest
from samples import KINDS, picture, save, save_dicom, table

import likecase

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        (save(Path(f"scans/{n}.png"), picture(KINDS[n % 2], n)), KINDS[n % 2]) for n in range(10)
    ]
    table(tmp_path / "labels.csv", [("path", "label"), *rows])
    save_dicom(tmp_path / "query.dcm", picture("rows", 20))
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert likecase.Collection("archive").info()["methods"] == ["deep", "histogram"]
