"""Rankings and judgements as trec_eval reads them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path


class TrecFiles:
    """`qrels.txt`, and `NAME.run` for each method."""

    def __init__(self, folder: str | os.PathLike[str], methods: Sequence[str]) -> None:
        self._qrels = Path(folder, "qrels.txt")
        tags = {name: re.sub(r"[^\w.+-]", "_", name) for name in methods}
        self._runs = {name: Path(folder, f"{tag}.run") for name, tag in tags.items()}
        self._judged: set[str] = set()
        self._qrels.parent.mkdir(parents=True, exist_ok=True)
        for path in (self._qrels, *self._runs.values()):
            path.write_text("")

    def add(self, method: str, query: str, ranking: Sequence[str], gains: Sequence[int]) -> None:
        """Append a query's ranking, as ids. A hit's gain is its grade of relevance."""
        run, query = self._runs[method], _word(query)
        tag, last = run.stem, len(ranking)
        with run.open("a", encoding="utf-8") as file:
            # trec_eval sorts by score and breaks ties by name, so the score is made from the rank.
            for n, id in enumerate(map(_word, ranking)):
                file.write(f"{query} Q0 {id} {n + 1} {last - n} {tag}\n")
        if query not in self._judged:
            self._judged.add(query)
            judged = sorted(zip(map(_word, ranking), gains, strict=True))
            with self._qrels.open("a", encoding="utf-8") as file:
                file.writelines(f"{query} 0 {id} {gain}\n" for id, gain in judged if gain)


def _word(id: str) -> str:
    """A subject's name may hold spaces, which end a field."""
    return id.replace(" ", "%20")
