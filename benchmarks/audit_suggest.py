"""How many labels `search --suggest` needs to reach the accuracy of 120 picked at random.

    python benchmarks/audit_suggest.py DATA CACHE

It starts with no labels, and asks for ten at a time. Each fifth of the `confirm` half's patients is
held out in turn, and classified by logistic regression on the method's vectors.
"""

import numpy as np
from audit_planting import half
from audit_setup import indexed, parser
from samples import manifest
from sklearn.linear_model import LogisticRegression

BATCH, ROUNDS, FOLDS, RANDOM_RUNS = 10, 12, 5, 6


def curve(vectors, labels, picks, held_out):
    """The accuracy after each batch."""
    found = []
    for count in range(BATCH, len(picks) + 1, BATCH):
        known = picks[:count]
        if len(set(labels[known])) == 1:
            found.append(np.mean(labels[held_out] == labels[known[0]]))
        else:
            model = LogisticRegression(C=10).fit(vectors[known], labels[known])
            found.append(model.score(vectors[held_out], labels[held_out]))
    return found


def main():
    arguments = parser(__doc__, ["teaching-cases", "histology", "skin"]).parse_args()
    for name in arguments.sets:
        rows, confirm = manifest(arguments.data, name), half(arguments.data, name, "confirm")
        labels, folds = rows.label.to_numpy(), np.zeros(len(rows), int)
        folds[confirm.index] = 1 + confirm.patient.factorize()[0] % FOLDS
        cells = rows[rows.columns.intersection(["path", "patient"])].assign(fold=folds)
        collection = indexed(cells, f"unlabelled-{name}", arguments)
        collection.export(vectors=arguments.cache / "vectors.npy")
        vectors = np.load(arguments.cache / "vectors.npy")
        places = {path: place for place, path in enumerate(rows.path)}
        suggested, random = [], []
        for fold in range(1, FOLDS + 1):
            collection.label(None, collection)
            where, picks = {"fold": [n for n in range(FOLDS + 1) if n != fold]}, []
            for _ in range(ROUNDS):
                for hit in collection.search(suggest=True, k=BATCH, where=where):
                    picks.append(places[str(hit.path)])
                    collection.label(labels[picks[-1]], hit)
            suggested.append(curve(vectors, labels, picks, folds == fold))
            for run in range(RANDOM_RUNS):
                drawn = np.random.default_rng([fold, run]).permutation(
                    np.flatnonzero(folds != fold)
                )
                random.append(curve(vectors, labels, drawn[: len(picks)], folds == fold))
        suggested, random = np.mean(suggested, 0), np.mean(random, 0)
        reached = np.flatnonzero(suggested >= random[-1])
        print(f"{name}: {BATCH * (reached[0] + 1) if len(reached) else 'more'} labels")
        print("  suggested", suggested.round(3), "\n  random   ", random.round(3), flush=True)


if __name__ == "__main__":
    main()
