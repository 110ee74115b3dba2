"""How many labels `search --suggest` needs to reach the accuracy of 120 picked at random.

    python benchmarks/audit_suggest.py DATA CACHE

It starts with no labels, and asks for ten at a time. Each fifth of the `confirm` half's patients is
held out in turn, and classified by logistic regression on the method's vectors.
"""

import numpy as np
import pandas
from audit_planting import half
from audit_setup import indexed, parser
from samples import manifest
from sklearn.linear_model import LogisticRegression

BATCH, ROUNDS, FOLDS, RANDOM_RUNS = 10, 12, 5, 6


def accuracy(vectors, labels, known, held_out):
    if len(set(labels[known])) == 1:
        return np.mean(labels[held_out] == labels[known[0]])
    model = LogisticRegression(C=10).fit(vectors[known], labels[known])
    return model.score(vectors[held_out], labels[held_out])


def main():
    arguments = parser(__doc__, ["teaching-file", "teaching-cases", "histology"]).parse_args()
    for name in arguments.sets:
        rows, confirm = manifest(arguments.data, name), half(arguments.data, name, "confirm")
        labels, folds = rows.label.to_numpy(), np.zeros(len(rows), int)
        folds[confirm.index] = 1 + confirm.patient.factorize()[0] % FOLDS
        cells = rows[rows.columns.intersection(["path", "label", "patient"])].assign(fold=folds)
        collection = indexed(cells, name, arguments)
        collection.export(arguments.cache / "cases.csv", arguments.cache / "vectors.npy")
        order = pandas.Index(pandas.read_csv(arguments.cache / "cases.csv").path)
        vectors = np.load(arguments.cache / "vectors.npy")[order.get_indexer(rows.path)]
        places = {path: place for place, path in enumerate(rows.path)}
        suggested, random = np.zeros((FOLDS, ROUNDS)), []
        collection.label(None, collection)
        for fold in range(1, FOLDS + 1):
            held_out, picks = folds == fold, []
            for batch in range(ROUNDS):
                for hit in collection.search(suggest=True, k=BATCH, where=[f"fold!={fold}"]):
                    picks.append(places[str(hit.path)])
                    collection.label(labels[picks[-1]], hit)
                suggested[fold - 1, batch] = accuracy(vectors, labels, picks, held_out)
            collection.label(None, rows.path[picks])
            for run in range(RANDOM_RUNS):
                drawn = np.random.default_rng([fold, run]).permutation(np.flatnonzero(~held_out))
                random.append(accuracy(vectors, labels, drawn[: len(picks)], held_out))
        collection.reset_labels(collection)
        reached = np.flatnonzero(suggested.mean(0) >= np.mean(random))
        print(f"{name}: {BATCH * (reached[0] + 1) if len(reached) else 'more'} labels")
        print(f"  random {np.mean(random):.3f}, suggested", suggested.mean(0).round(3), flush=True)


if __name__ == "__main__":
    main()
