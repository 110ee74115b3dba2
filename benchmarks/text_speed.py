"""The speed of a search by words among 100,000 cases with reports, beside bm25s.

Usage: python benchmarks/text_speed.py DATA CACHE [--cases N]

The collection is built once into CACHE, in about two minutes. Each case has a history and findings
that are drawn apart from teaching-cases, and a code of its own. Its picture is a stand-in, which a
search among reports never reads. The queries are the set's diseases. bm25s gets the same texts,
with stems and stop words, and loads its index by mapping it.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
from samples import manifest
from timing import LIKECASE, arguments, best_of, latency, machine, process

import likecase
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record
from likecase.features.text.sentence_encoder import VARIABLE

QUERY = "subdural hematoma with midline shift"
PEER = """
import sys, bm25s, Stemmer
index = bm25s.BM25.load(sys.argv[1], mmap=True, load_corpus=True)
tokens = bm25s.tokenize(sys.argv[2], stemmer=Stemmer.Stemmer("english"), show_progress=False)
print(index.retrieve(tokens, k=10, show_progress=False))
"""


def texts(rows, count):
    random, studies = np.random.default_rng(0), rows.drop_duplicates("study")
    cells = [
        random.choice(studies[name].dropna().tolist(), count) for name in ("history", "findings")
    ]
    return [
        {"history": str(history), "report": str(findings), "code": f"ref{n}"}
        for n, (history, findings) in enumerate(zip(*cells, strict=True))
    ]


def build(rows, count, folder):
    draft, random = folder.with_name("draft"), np.random.default_rng(0)
    shutil.rmtree(draft, ignore_errors=True)
    with likecase.Collection(draft) as collection:
        collection.add(rows[["path", "history"]][:1], vectors={"own": np.ones((1, 8))})
        store = collection.testbed().store
        key, [fingerprint] = store.methods.held()["own"].features, store.fingerprints([1])
        with store.changing_cases():
            for n, cells in enumerate(texts(rows, count - 1)):
                listing = Listing(None, Place(f"/archive/{n}.png"), digest=random.bytes(16))
                facts = Facts.from_cells(cells | {"patient": f"p{n // 3 + 1}"})
                record = Record(f"s{n:011}", Kind.PICTURE, [listing], stated=facts)
                record.content = record.pixels = random.bytes(16)
                store.save_picture(store.cases.save(record), fingerprint, None, [])
                store.save_descriptors(record.number, {key: random.random(8, np.float32)})
        start = time.perf_counter()
        collection.add()
        print(
            f"indexing the text, of which little is distinct: {time.perf_counter() - start:.0f} s"
        )
    draft.rename(folder)


def build_peer(rows, count, folder):
    import bm25s
    import Stemmer

    corpus = [" ".join(cells.values()) for cells in texts(rows, count - 1)]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(corpus, stemmer=Stemmer.Stemmer("english")))
    index.save(folder, corpus=corpus)


def main():
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    asked = parser.parse_args()
    rows = manifest(asked.data, "teaching-cases")
    ours, theirs = (asked.cache / f"{name}-{asked.cases}" for name in ("reports", "bm25s"))
    for folder, make in ((ours, build), (theirs, build_peer)):
        if not folder.exists():
            make(rows, asked.cases, folder)

    print(machine())
    with likecase.Collection(ours) as collection:
        queries = rows["disease"].unique()[:200]
        print("warm:", latency(lambda text: collection.search(text=text), queries))
    search = (*LIKECASE, "search", "--text", QUERY, "-c", ours, "--json")
    seconds = best_of(
        5,
        lambda: process(*search),
        lambda: process("env", f"{VARIABLE}=none", *search),
        lambda: process(sys.executable, "-c", PEER, theirs, QUERY),
    )
    print("from process start: {:.2f} s; keywords alone {:.2f} s; bm25s {:.2f} s".format(*seconds))


if __name__ == "__main__":
    main()
