"""The public sets' manifests, in a form that can be indexed from anywhere."""

import pandas

PICTURE_SETS = ("teaching-file", "brain-tumours", "lung-nodules")


def manifest(data, name):
    rows = pandas.read_csv(data / name / "labels.csv", dtype=str)
    for column in {"path", "mask"} & set(rows):
        rows[column] = [str(data / name / path) for path in rows[column]]
    return rows


def sample(rows, size):
    """A seeded sample in the manifest's order, or all the rows if `size` is None."""
    return rows.sample(frac=1, random_state=0)[:size].sort_index()
