import sys
from types import ModuleType

import pytest

from likecase import progress


@pytest.mark.parametrize("has_widgets", [True, False])
def test_a_notebook_gets_bars_only_if_it_can_show_them(monkeypatch, has_widgets):
    started = []
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    monkeypatch.setattr(progress, "find_spec", lambda _: has_widgets)
    monkeypatch.setattr("rich.progress.Progress.start", lambda bars: started.append(bars))
    with progress.progress("Reading", 1) as advance:
        advance(1)
    assert bool(started) == has_widgets
