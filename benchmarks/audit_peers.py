"""Run one peer of `audit` on the pictures of a manifest, and write what it finds as JSON.

    PEERS/bin/python audit_peers.py {fastdup,cleanvision,cleanlab} JOB.json ANSWER.json

The peers need an environment of their own: `pip install fastdup cleanvision cleanlab`.
A job has `paths`, and for cleanlab `vectors` (a .npy file), `labels` and `patients`.
"""

import json
import os
import sys
import tempfile
from itertools import combinations
from pathlib import Path

# These turn off fastdup's telemetry and its check for a newer version.
os.environ.update(SENTRY_OPT_OUT="1", FASTDUP_PRODUCTION="1")


def fastdup(job):
    """`pairs` holds two places and their similarity."""
    import fastdup
    import pandas

    places = {path: place for place, path in enumerate(job["paths"])}
    with tempfile.TemporaryDirectory() as folder:
        fastdup.run(job["paths"], folder, threshold=0.7, nearest_neighbors_k=3, verbose=False)
        found = pandas.read_csv(Path(folder) / "similarity.csv")
    rows = found[["from", "to", "distance"]].itertuples(index=False)
    return {"pairs": [(places[first], places[second], score) for first, second, score in rows]}


def cleanvision(job):
    """A pair is listed with each of the `hash_sizes` at which its perceptual hashes are equal."""
    from cleanvision import Imagelab

    places, pairs = {path: place for place, path in enumerate(job["paths"])}, []
    for size in job.get("hash_sizes", [None]):
        lab = Imagelab(filepaths=job["paths"], verbose=False)
        lab.find_issues(size and {"near_duplicates": {"hash_size": size}}, verbose=False)
        for kind in ("exact_duplicates", "near_duplicates"):
            for copies in lab.info.get(kind, {}).get("sets", []):
                pairs += [(places[a], places[b], size or 8) for a, b in combinations(copies, 2)]
    return {"pairs": pairs}


def cleanlab(job):
    """`doubts` holds, for each list of labels, each setting's scores: higher is more suspect."""
    import numpy as np
    from cleanlab import Datalab
    from cleanlab.multilabel_classification import rank as several
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer, normalize

    vectors = normalize(np.load(job["vectors"]))

    def probabilities(targets, strength):
        model = LogisticRegression(C=strength, max_iter=300)
        model = OneVsRestClassifier(model) if targets.ndim > 1 else model
        folds = {"cv": GroupKFold(5), "groups": job["patients"]}
        return cross_val_predict(model, vectors, targets, method="predict_proba", **folds)

    def doubts(cells):
        flags = MultiLabelBinarizer().fit_transform([cell.split("|") for cell in cells])
        found = {}
        for strength in (1, 10, 100):
            if flags.sum(1).max() > 1:
                lists = [np.flatnonzero(row).tolist() for row in flags]
                quality = several.get_label_quality_scores(lists, probabilities(flags, strength))
                found[f"C={strength}"] = (-quality).tolist()
                continue
            chances = probabilities(flags.argmax(1), strength)
            for score in ("self_confidence", "normalized_margin"):
                quality = get_label_quality_scores(flags.argmax(1), chances, method=score)
                found[f"C={strength}, {score}"] = (-quality).tolist()
        return found

    if "wrong_labels" in job:
        return {"doubts": [doubts(cells) for cells in job["wrong_labels"]]}
    Datalab({"label": job["labels"]}, label_name="label").find_issues(features=vectors)
    return {}


if __name__ == "__main__":
    peer, job, answer = sys.argv[1:]
    run = {"fastdup": fastdup, "cleanvision": cleanvision, "cleanlab": cleanlab}[peer]
    Path(answer).write_text(json.dumps(run(json.loads(Path(job).read_text()))))
