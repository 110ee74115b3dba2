import json
import logging
import os
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from samples import study
from stand_ins import tiny

from likecase import Collection
from likecase.cases.case import Kind
from likecase.cli.commands import main
from likecase.methods import PRESETS

__all__ = ["tiny"]

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Only the tests of synonyms need it, and they name it themselves.
os.environ["LIKECASE_SENTENCE_ENCODER"] = "none"


def pytest_addoption(parser):
    default = Path(__file__).parents[2] / "shared" / "data"
    parser.addoption("--data", default=default, help="the folder of public data sets")
    parser.addoption("--kills", default=10, type=int, help="how often to kill a job")


@pytest.fixture(scope="session")
def data(request):
    folder = Path(request.config.getoption("--data")).resolve()
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; name their folder with --data")
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def manifest(tmp_path):
    return study(tmp_path / "study")


@pytest.fixture
def images(manifest):
    return manifest.parent / "images"


@pytest.fixture
def empty(tmp_path):
    with Collection(tmp_path / "archive") as made:
        yield made


@pytest.fixture
def collection(empty, manifest, tiny):
    """The default method, on a stand-in network, and after it two dictionaries."""
    default, *_ = PRESETS[Kind.PICTURE]
    empty.add(manifest, methods=[default, "pd-lst", "bovw"], settings=tiny)
    return empty


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process. What would be a traceback fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch, warnings.catch_warnings():
            patch.setattr(sys, "argv", ["likecase", *map(str, arguments)])
            patch.setattr(sys, "excepthook", sys.excepthook)
            for logger in (logging.getLogger(), logging.getLogger("likecase")):
                patch.setattr(logger, "handlers", [])
            with pytest.raises(SystemExit) as stop:
                main()
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
