"""Rankings and judgements as trec_eval reads them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path


class TrecFiles:
    """`qrels.txt`, and `NAME.run` for each method."""

    def __init__(self, folder: str | os.PathLike[str], methods: Sequence[str]) -> None:
        self._qrels = Path(folder, "qrels.txt")
        self._tags = {name: re.sub(r"[^\w.+-]", "_", name) for name in methods}
        self._judged: set[str] = set()
        self._qrels.parent.mkdir(parents=True, exist_ok=True)
        for path in (self._qrels, *map(self._run, methods)):
            path.write_text("")

    def add(self, method: str, query: str, ranking: Sequence[str], relevant: Sequence[str]) -> None:
        query, ranking, relevant = (
            _word(query),
            list(map(_word, ranking)),
            list(map(_word, relevant)),
        )
        tag, last = self._tags[method], len(ranking)
        # trec_eval sorts by score and breaks ties by name, so the score is made from the rank.
        lines = [f"{query} Q0 {id} {n + 1} {last - n} {tag}\n" for n, id in enumerate(ranking)]
        with self._run(method).open("a", encoding="utf-8") as file:
            file.write("".join(lines))
        if query not in self._judged:
            self._judged.add(query)
            with self._qrels.open("a", encoding="utf-8") as file:
                file.write("".join([f"{query} 0 {id} 1\n" for id in sorted(relevant)]))

    def _run(self, method: str) -> Path:
        return self._qrels.with_name(f"{self._tags[method]}.run")


def _word(id: str) -> str:
    """A subject's name may hold spaces, which end a field."""
    return id.replace(" ", "%20")
