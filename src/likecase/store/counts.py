"""What a collection holds, in numbers and names."""

from typing import Any

from likecase.store.connections import FORMAT
from likecase.store.store import Store


def counts(store: Store) -> dict[str, Any]:
    """What `likecase info --json` prints."""
    cases = store.cases
    with store.database.transaction():
        cells, held = cases.column("label"), store.methods.held()
        labels = cells.label_counts()
        patients, without_id = store.patients.counts()
        return {
            "cases": len(cases),
            "patients": patients + without_id,
            "without_patient_id": without_id,
            "unlabelled": len(cases) - cells.counts().total(),
            "labels": dict(sorted(labels.items(), key=lambda item: (-item[1], item[0]))),
            "columns": cases.column_names(),
            "methods": list(held),
            "presets": {name: method.preset for name, method in held.items()},
            "settings": {name: method.settings for name, method in held.items()},
            "fitted_on": {name: method.fitted_on for name, method in held.items()},
            "topics": list(store.topics.methods()),
            "format": FORMAT,
        }
