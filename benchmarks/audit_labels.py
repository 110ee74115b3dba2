"""Average precision on planted wrong labels beside cleanlab, and shots of one lesion in `skin`.

    python benchmarks/audit_labels.py DATA CACHE [--peers PYTHON] [--peer-vectors METHOD]

A tenth of each set's labels are changed at random, five times. The settings were chosen on the
`design` half of the patients, so the `confirm` half's cases are also scored by themselves.
cleanlab gets out-of-fold probabilities under five patient folds, and its best setting for each set.
"""

import numpy as np
from audit_planting import half, with_wrong_labels
from audit_setup import indexed, parser, run_peer
from samples import manifest
from sklearn.metrics import average_precision_score

SEEDS = range(100, 105)


def precision(wrong, doubts, among=slice(None)):
    pairs = zip(wrong, np.array(doubts), strict=True)
    return np.mean([average_precision_score(own[among], scores[among]) for own, scores in pairs])


def same_lesions(collection, rows):
    """The recall of pairs at precision 0.9, and both at the default threshold."""
    lesions = dict(zip(rows.path, rows.patient, strict=True))
    found = collection.audit(same_subject=0.01)
    pairs = [(1, group.cases[:2]) for group in found.duplicates.groups]
    pairs += [(pair.chance, pair.cases) for pair in found.same_subject]
    pairs = [(c, {lesions.get(str(case.path)) for case in cases}) for c, cases in pairs]
    pairs = sorted((pair for pair in pairs if None not in pair[1]), key=lambda pair: -pair[0])
    hits = np.cumsum([len(own) == 1 for _, own in pairs])
    precisions = hits / np.arange(1, len(hits) + 1)
    recalls = hits / sum(n * (n - 1) // 2 for n in rows.patient.value_counts())
    last = sum(chance >= 0.7 for chance, _ in pairs) - 1
    return (
        f"recall {recalls[precisions >= 0.9].max():.3f} at precision 0.9; "
        f"by default {recalls[last]:.3f} at {precisions[last]:.3f}"
    )


def main():
    options = parser(__doc__, ["skin", "teaching-cases", "histology"])
    options.add_argument("--peer-vectors", help="a method, such as embedding; by default our own")
    arguments = options.parse_args()
    for name in arguments.sets:
        rows = manifest(arguments.data, name)[["path", "label", "patient"]]
        confirm = rows.path.isin(half(arguments.data, name, "confirm").path).to_numpy()
        labels, wrong = zip(*(with_wrong_labels(rows.label, seed) for seed in SEEDS), strict=True)
        doubts = []
        for own in labels:
            collection = indexed(rows.assign(label=own), name, arguments)
            frame = collection.audit().to_frame().set_index("path")
            doubts.append(frame.label_doubt[rows.path])
        scores = precision(wrong, doubts), precision(wrong, doubts, confirm)
        print(f"{name}: likecase {scores[0]:.3f}, confirm half {scores[1]:.3f}", flush=True)
        if name == "skin":
            print("  one lesion:", same_lesions(collection, rows))
            print("  confirm half:", same_lesions(collection, rows[confirm]))
        if arguments.peers:
            if arguments.peer_vectors:
                collection.add(methods=[arguments.peer_vectors])
            vectors = arguments.cache / "vectors.npy"
            collection.export(vectors=vectors, method=arguments.peer_vectors)
            job = {"vectors": str(vectors), "patients": rows.patient.tolist()}
            job["wrong_labels"] = [own.tolist() for own in labels]
            runs = run_peer(arguments.peers, "cleanlab", job)[0]["doubts"]
            by_setting = {key: precision(wrong, [run[key] for run in runs]) for key in runs[0]}
            best = max(by_setting, key=by_setting.get)
            print(f"  cleanlab {by_setting[best]:.3f} ({best})")


if __name__ == "__main__":
    main()
