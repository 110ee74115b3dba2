"""What the architecture promises, beyond the layers that lint-imports checks."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

PACKAGE = Path(__file__).parents[1] / "src" / "likecase"


def test_no_two_files_import_each_other_even_through_others():
    graph = grimp.build_graph("likecase", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_nothing_reaches_into_a_collection():
    reaching = re.compile(r"(?<!self)\._(store|searcher|catalogue)\b")
    assert [path.name for path in PACKAGE.rglob("*.py") if reaching.search(path.read_text())] == []
