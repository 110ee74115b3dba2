"""The answer to a search, on a terminal."""

from collections.abc import Sequence
from itertools import pairwise
from textwrap import shorten
from typing import TYPE_CHECKING

from likecase.cli.hit_columns import Columns, hit_columns
from likecase.cli.tables import printable, say, short, show_table
from likecase.progress import counted

if TYPE_CHECKING:
    from likecase.results.hits import Hidden, Hit, Hits, Likely, Routing
    from likecase.results.matches import Excerpt, Pair

MOST_LISTED = 1000
UNFAMILIAR = "The query is unlike anything in this collection"


def show_hits(hits: "Hits", columns: Sequence[str] = (), *, is_suggested: bool = False) -> None:
    """`columns` are shown in place of the usual ones."""
    if hits.total is not None:
        _show_list(hits, hits.total, columns)
        return
    label = f" ({hits.case.label})" if hits.case and hits.case.label else ""
    outcome = (f", by {hits.method}" if hits.method else "") if hits else ": no hits"
    words = hits.text and f"“{shorten(hits.text, 60, placeholder='…')}”"
    asked = " and ".join(filter(None, [short(hits.query) + label, words]))
    title = asked or hits.topic or ("To label next" if is_suggested else "Like the examples")
    _show_cases(title + outcome, hit_columns(hits, columns, is_ranked=True))
    if hits.query_box:
        _show_query_box(hits.query_box, hits.query_slice)
    _show_passages(hits)
    _show_pairs(hits)
    if hits.hidden:
        _show_hidden(hits.hidden)
    if hits.routing:
        _show_routing(hits.routing)
    _show_regions(hits[:3])
    if hits.unfamiliar:
        print(f"\n{UNFAMILIAR}, so its hits mean little.")
    if hits.differential:
        _show_differential(hits.differential)
    if hits.withheld:
        is_said = hits.unfamiliar and hits.withheld == f"{UNFAMILIAR}."
        say("It gets no differential." if is_said else f"\nNo differential. {hits.withheld}")


def _show_query_box(box: Sequence[int], slice: int | None) -> None:
    flags = "--box " + ",".join(map(str, box)) + ("" if slice is None else f" --slice {slice}")
    print(f"\nThe cases are lesions, so likecase chose a region of the query: {flags}")
    print("If the lesion lies elsewhere, search again with your own box.")


def _show_cases(title: str, columns: Columns) -> None:
    show_table(title, list(columns), zip(*columns.values(), strict=True), in_full=True)


def _show_passages(hits: "Hits") -> None:
    if rows := [(h.rank, h.passage.column, _marked(h.passage)) for h in hits if h.passage]:
        show_table("\nWhat matched", ("rank", "column", "passage"), rows)


def _marked(passage: "Excerpt") -> str:
    """With the query's words between asterisks."""
    cuts = [0, *(place for mark in passage.marks for place in mark), len(passage.text)]
    return "*".join(passage.text[start:stop] for start, stop in pairwise(cuts)).replace("* *", " ")


def _show_pairs(hits: "Hits") -> None:
    if not (pairs := {f"hit {hit.rank}": hit.pairs for hit in hits[:3] if hit.pairs}):
        return
    rows = [
        (short(own[0].query), *map(_pair_text, own)) for own in zip(*pairs.values(), strict=True)
    ]
    show_table("\nIn the first studies, the case most like each image", ("image", *pairs), rows)


def _pair_text(pair: "Pair") -> str:
    return f"{pair.id} {pair.score:.2f}" + ("" if pair.slice is None else f" slice {pair.slice}")


def _show_list(hits: "Hits", total: int, columns: Sequence[str]) -> None:
    shown = hits[:MOST_LISTED]
    title = counted(total, "matching case") + (f"; {len(shown):,} shown" * (len(shown) < total))
    _show_cases(title, hit_columns(shown, columns, is_ranked=False))
    if len(shown) < len(hits):
        print("\n--json and --csv give them all.")


def _show_hidden(hidden: "Hidden") -> None:
    print()
    if hidden.own_patient:
        cases = counted(hidden.own_patient, "hit")
        whose = "the query's own patient, or of a judged one"
        print(f"Hid {cases} of {whose}; --include-same-patient shows them.")
    if hidden.per_patient:
        cases = counted(hidden.per_patient, "more hit")
        print(f"Hid {cases} of the patients above; --per-patient 0 shows them.")


def _show_routing(routing: "Routing") -> None:
    steps = " → ".join(f"{t.level} {t.label} ({t.confidence:.0%})" for t in routing.steps)
    text = f"\nRouted to {steps}." if steps else "\nNot routed: this is the plain ranking."
    if routing.unmatched:
        text += f"\nThe query is like no {routing.unmatched} that the collection names."
    if turn := routing.declined:
        text += (
            f"\nUnsure of the {turn.level}: {turn.label} is {turn.confidence:.0%} likely, "
            f"and {turn.patients} patients have it."
        )
    print(printable(text))


def _show_regions(hits: "Sequence[Hit]") -> None:
    regions = [
        (hit.rank, way, one["region"], one["measure"], f"{one['query']:+.1f}", f"{one['hit']:+.1f}")
        for hit in hits
        for way, found in (hit.regions or {}).items()
        for one in found
    ]
    if regions:
        title = "\nWhere the first hits agree and differ, in standard deviations"
        show_table(title, ("rank", "they", "region", "measure", "query", "hit"), regions)


def _show_differential(differential: "Sequence[Likely]") -> None:
    likely = []
    for one in differential:
        chance = "too few to say" if one.probability is None else f"{one.probability:.0%}"
        likely.append((one.label, chance, one.patients, one.example.id))
    title = "\nDifferential, given this collection's mix of labels"
    backers = "patients" if any(one.example.patient for one in differential) else "cases"
    show_table(title, ("label", "probability", backers, "most similar"), likely)
