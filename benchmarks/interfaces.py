"""Each feature through Python, the command line and HTTP, on a small and a large collection.

Usage: python benchmarks/interfaces.py DATA CACHE [--cases N]

The small one is 300 teaching-file images, and the large one is built as synthetic.py tells. Python
and HTTP give the median of warm calls, each with other cases so that none comes from a cache. A
command is the best of two whole processes.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from samples import manifest, sample
from synthetic import large
from timing import LIKECASE, Server, arguments, best_of, machine, process

import likecase

SMALL, ROUNDS = 300, 8
BOX = [8, 8, 48, 48]


def features(archive, server, ids, file):
    """A name → the call, the command's words, and the request."""
    case, like, unlike = ids[0], ids[1:11], ids[11:16]
    likes = [*(f"--like={id}" for id in like), *(f"--unlike={id}" for id in unlike)]

    words = archive[case].label.replace("_", " ")

    def search(flags, query=case, **options):
        return (
            partial(archive.search, query, **options),
            ["search", *filter(None, [query]), *flags],
            partial(server.post, "search", case=query, **options),
        )

    return {
        "Search by case": search([]),
        "Search by file": (
            partial(archive.search, file),
            ["search", file],
            partial(server.upload, file),
        ),
        "Search by region": (
            partial(archive.search, file, box=BOX),
            ["search", file, "--box", ",".join(map(str, BOX))],
            partial(server.upload, file, box=BOX),
        ),
        "Search by words": search(["--text", words], None, text=words),
        "By case and words": search(["--text", words], text=words),
        "Search by study": search(["--as-study"], as_study=True),
        "With a filter": search(["--where=set=teaching-file"], where={"set": ["teaching-file"]}),
        "Differential": search(["--learned"], learned=True),
        "Routing": search(["--topic=auto", "--route=label"], topic="auto", route=["label"]),
        "Feedback on 15 cases": search(likes, like=like, unlike=unlike),
        "Suggestions": search([*likes, "--suggest"], like=like, unlike=unlike, suggest=True),
        "Training a topic": (
            partial(archive.topics.train, "some", like),
            ["topic", "train", "some", *likes],
            partial(server.call, "PUT", "topics", json={"name": "some", "like": like}),
        ),
        "Search by topic": search(["--topic=some"], None, topic="some"),
        "By case within a topic": search(["--topic=some"], topic="some"),
        "Labelling": (
            partial(archive.label, archive[case].label, case),
            ["label", archive[case].label, case],
            partial(
                server.call, "PUT", "labels", json={"label": archive[case].label, "cases": [case]}
            ),
        ),
        "Showing a case": (
            partial(archive.cases.with_study, case),
            ["show", case],
            partial(server.call, "GET", "study", params={"case": case}),
        ),
        "Info": (archive.info, ["info"], partial(server.call, "GET", "info")),
        "A page of cases": (None, None, partial(server.post, "cases", offset=100)),
        "The map": (None, None, partial(server.post, "map")),
    } | (checks(archive, server, file.with_suffix(".csv")) if len(archive) == SMALL else {})


def checks(archive, server, csv):
    """Synthetic cases share their thumbnails, so these would find nothing but copies there."""
    return {
        "Audit, again": (archive.audit, ["audit"], partial(server.call, "GET", "audit")),
        "Split": (partial(archive.split, folds=5), ["split", "--folds=5", "--csv", csv], None),
        "Evaluation": (partial(likecase.evaluate, archive), ["evaluate"], None),
    }


def median(jobs):
    """Of all but the first, which warms up."""
    jobs[0]()
    return np.median([best_of(1, job)[0] for job in jobs[1:]])


def table(folder, files):
    random = np.random.default_rng(0)
    with likecase.Collection(folder) as archive, Server(folder) as server:
        server.upload(files[0])  # It has loaded its networks, and leaves the cores free.
        ids = archive.testbed().store.cases.ids().values[1:]
        rounds = [
            features(archive, server, [ids[n] for n in random.choice(len(ids), 16, False)], file)
            for file in files
        ]
        print(f"\n| {len(archive):,} cases | Python | Command | HTTP |\n|---|---|---|---|")
        for name, (call, words, request) in rounds[0].items():
            seconds = [
                call and median([one[name][0] for one in rounds]),
                words and best_of(2, partial(process, *LIKECASE, *words, "-c", folder))[0],
                request and median([one[name][2] for one in rounds]),
            ]
            cells = [
                "" if s is None else f"{s:.2f} s" if s > 0.5 else f"{1000 * s:.0f} ms"
                for s in seconds
            ]
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    given = parser.parse_args()
    print(machine())
    rows = sample(manifest(given.data, "teaching-file"), SMALL + ROUNDS).assign(set="teaching-file")
    with tempfile.TemporaryDirectory() as scratch:
        # Mirrored, since a byte copy of an indexed file would be searched for as that case.
        files = [Path(scratch, f"{n}.png") for n in range(ROUNDS)]
        for path, file in zip(rows["path"][SMALL:], files, strict=True):
            ImageOps.mirror(Image.open(path)).save(file)
        likecase.Collection(Path(scratch, "small")).add(rows[:SMALL])
        table(Path(scratch, "small"), files)
        origin = large(given.data, given.cache, given.cases)
        table(shutil.copytree(origin, Path(scratch, "large")), files)
