"""Every change of labels or topics can be taken back, and the history forgets removed cases."""

import pytest
from samples import stored_bytes, table

from likecase import Collection, LikecaseError


def state(collection):
    topics = [(topic.name, topic.like, topic.unlike) for topic in collection.topics.all()]
    return [(case.label, case.patient) for case in collection], topics


def test_changes_are_undone_step_by_step_across_restarts(collection, images, manifest, cli):
    cases = list(collection)
    wrong = [("path", "label", "patient"), (images / "rows0.png", "wrong", "someone")]
    changes = [
        lambda: collection.label("normal", cases[:20]),
        lambda: collection.topics.train("mine", cases[:2], cases[-1:]),
        lambda: collection.topics.train("mine", cases[2:5]),
        lambda: collection.label(None, cases[10:]),
        lambda: collection.reset_labels(cases),
        lambda: collection.add(labels=table(images.parent / "wrong.csv", wrong)),
        lambda: collection.topics.train_each("site"),
        lambda: collection.topics.remove("mine"),
        lambda: (
            manifest.write_text(manifest.read_text().replace(",blot,", ",spot,"))
            and collection.add(manifest)
        ),
    ]
    states = []
    for change in changes:
        states.append(state(collection))
        change()
        assert state(collection) != states[-1]
    for earlier in reversed(states):
        assert "Undid" in cli("undo", "-c", collection.folder).err
        assert state(Collection(collection.folder)) == earlier
    with pytest.raises(LikecaseError, match="nothing to undo"):
        collection.undo()


def test_a_change_that_changes_nothing_is_no_step(collection):
    first = next(iter(collection))
    collection.label("mass", first)
    collection.label("mass", first)
    assert collection.undo().cases == 1
    assert collection[first].label == first.label


def test_the_history_holds_nothing_of_a_removed_case(collection):
    first, second, *_ = collection
    collection.label("cyst", second)
    collection.label("zebra-disease", first)
    collection.topics.train_each("label")
    collection.topics.train_each("label")
    collection.label("okapi-disease", first)
    collection.remove(first)
    assert not any(word in stored_bytes(collection) for word in (b"zebra", b"okapi"))
    while collection.info()["topics"]:
        collection.undo()
    assert collection.undo().cases == 1
    assert (collection[second].label, collection.check()) == (second.label, [])


def test_a_hand_label_can_be_dropped_for_the_tables(collection, images, cli):
    case, options = images / "rows0.png", ("-c", collection.folder)
    cli("label", "mass", case, *options)
    assert cli("label", "--reset", case, *options).status == 0
    assert collection[case].label == "rows"


def test_findings_are_added_and_dropped_one_at_a_time(collection, images, cli):
    case, options = images / "rows0.png", ("-c", collection.folder)
    cli("label", "--add", "Mass|BLOT", case, *options)
    assert collection[case].labels == ("Mass", "blot", "rows")
    cli("label", "--drop", "ROWS", case, *options)
    assert collection[case].label == "Mass|blot"
    collection.label(["b", "a"], case)
    assert collection[case].label == "a|b"


def test_hand_labels_take_the_spelling_of_their_class_unless_all_of_it_is_relabelled(collection):
    collection.label(" BLOT ", next(iter(collection)))
    assert collection.info()["labels"] == {"blot": 9, "columns": 8, "rows": 7}
    collection.label("Blot", [case for case in collection if case.label == "blot"])
    assert collection.info()["labels"] == {"Blot": 9, "columns": 8, "rows": 7}
