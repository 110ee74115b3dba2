"""Folders as they are handed over: with masks, split levels, and COCO or YOLO boxes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scan_samples import anatomy
from shipped import QUICK, held, make, mask, write

from likecase import LikecaseError
from likecase.sources.cache import SourceCache
from likecase.sources.folders import FolderOptions
from likecase.sources.gathering import gather

pytestmark = pytest.mark.usefixtures("here")


def listed(*sources, **options):
    found = gather(sources, SourceCache(), folders=FolderOptions(**options))
    return [entry for source in found for entry in source if not entry.is_no_case]


def names(entries):
    return sorted(f"{Path(e.path).name} {e.annotation or ''}".strip() for e in entries)


@pytest.mark.parametrize(
    ("image", "its_mask"),
    [
        ("a (1).png", "a (1)_mask.png"),
        ("a.jpg", "a_ROI.png"),
        ("a.png", "a_mask_1.png"),
        ("a.png", "gt_a.bmp"),
        ("a.dcm", "a-seg.png"),
        ("images/a.jpg", "masks/a.jpg"),
        ("Input/a.jpg", "Task_GroundTruth/a_segmentation.png"),
        ("img/train/a.png", "labels/train/a.png"),
        ("a.png", "masks/a.png"),
    ],
)
def test_mask_beside_its_picture_is_no_case_until_asked_to_be_its_lesion(caplog, image, its_mask):
    make(f"set/{image}")
    mask(f"set/{its_mask}", (8, 16, 24, 32))
    assert names(listed("set")) == [Path(image).name]
    assert "--masks" in caplog.text
    assert names(listed("set", masks=True)) == [f"{Path(image).name} 8,16,24,32"]


@pytest.mark.parametrize(
    ("images", "its_mask"),
    [
        (["imagesTr/liver_1"], "labelsTr/liver_1"),
        (["imagesTr/la_1_0000", "imagesTr/la_1_0001"], "labelsTr/la_1"),
        (["p1_flair", "p1_t1ce"], "p1_seg"),
        (["frame01"], "frame01_gt"),
        (["case_1/imaging"], "case_1/segmentation"),
        (["volume-3"], "segmentation-3"),
    ],
)
def test_mask_beside_its_volume_marks_each_of_its_values(images, its_mask):
    values = np.zeros((6, 40, 48), np.uint8)
    values[2, 5:9, 5:9], values[3, 20:25, 20:25] = 1, 2
    for name, voxels in [*((name, anatomy(1)) for name in images), (its_mask, values)]:
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(sitk.GetImageFromArray(voxels), f"set/{name}.nii.gz")
    files = [f"{Path(name).name}.nii.gz" for name in images]
    assert names(listed("set")) == files
    assert names(listed("set", masks=True)) == [f"{f} mask {n}" for f in files for n in (1, 2)]


@pytest.mark.parametrize(
    "labels",
    [
        {"0": "background", "1": "liver", "2": "cancer"},
        {"background": 0, "organ": [1, 2], "liver": 1, "cancer": [2]},
    ],
)
def test_dataset_json_names_the_values_of_its_masks(labels):
    values = np.zeros((6, 40, 48), np.uint8)
    values[2, 5:9, 5:9], values[3, 20:25, 20:25], values[4, 30:33, 30:33] = 1, 2, 3
    write("set/dataset.json", json.dumps({"labels": labels}))
    for folder, voxels in (("imagesTr", anatomy(1)), ("labelsTr", values)):
        Path("set", folder).mkdir()
        sitk.WriteImage(sitk.GetImageFromArray(voxels), f"set/{folder}/liver_1.nii.gz")
    found = {entry.annotation.mask_value: entry.label for entry in listed("set", masks=True)}
    assert found == {1: "liver", 2: "cancer", 3: None}


@pytest.mark.parametrize("source", ["patient9/set", "patient9/set/train.csv"])
def test_patients_and_studies_can_come_from_paths_below_the_source(cli, empty, source):
    paths = ["patient1/study1/a.png", "patient1/study2/a.png", "patient2/study1/a.png", "b.png"]
    make(*(f"patient9/set/{path}" for path in paths))
    write("patient9/set/train.csv", "Path,Sex", *(f"{path},F" for path in paths))
    index = ("index", source, "--method", "gfm", "-c", empty.folder, "--column")
    run = cli(*index, r"patient=path:patient(\d+)", "--column", r"study=path:study\d")
    assert "The patient is in 3 of 4 paths: 2 values" in run.err
    assert {(case.patient, case.study) for case in empty} == {
        ("1", "study1"),
        ("1", "study2"),
        ("2", "study1"),
        (None, None),
    }
    for wrong, cause in (("patient=path:nobody", "none of the paths"), ("label=path:(", "regular")):
        run = cli(*index, wrong)
        assert (run.status, cause in run.err) == (2, True)


def test_picture_that_is_only_named_like_a_mask_stays_a_case():
    make("set/a.png", "set/a_roi.png", "set/mask/b.png", "set/bare/b.png")
    mask("set/lone_mask.png", (1, 1, 5, 5))
    assert len(listed("set")) == 5


def test_image_with_an_empty_mask_stays_whole(cli, empty):
    make("set/normal/a.png", "set/benign/b.png")
    mask("set/normal/a_mask.png")
    mask("set/benign/b_mask.png", (8, 8, 40, 40))
    run = cli("index", "set", "--masks", "--folder-labels", "--method", "bovw", "-c", empty.folder)
    assert run.status == 0
    assert held(empty) == {"set/normal/a.png": "normal", "set/benign/b.png 8,8,40,40": "benign"}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["train/A/x/1", "val/B/2"], [("A", "train"), ("B", "val")]),
        (["all/Testing/A/1", "all/Training/B/2"], [("A", "Testing"), ("B", "Training")]),
        (["A/train/1", "B/test/2"], [("A", "train"), ("B", "test")]),
        (["control/1", "test/2"], [("control", None), ("test", None)]),
        (["test/1", "train/B/2"], [(None, "test"), ("B", "train")]),
        (["A/p1/1", "A/p2/2"], [("A", None), ("A", None)]),
    ],
)
def test_folder_label_is_the_class_and_the_split_is_a_column(paths, expected):
    make(*(f"set/{path}.png" for path in paths))
    assert [(e.label, e.columns.get("split")) for e in listed("set", labelled=True)] == expected


def test_zipped_set_has_the_labels_and_masks_of_its_folders():
    make("set/A/1.png", "set/B/2.png")
    mask("set/A/1_mask.png", (1, 2, 3, 4))
    shutil.make_archive("download", "zip", base_dir="set")
    entries = listed("download.zip", labelled=True, masks=True)
    assert [(e.label, str(e.annotation)) for e in entries] == [("A", "1,2,3,4"), ("B", "None")]


def coco():
    make("set/images/a.png", "set/images/b.png")
    content = {
        "images": [
            {"id": n, "file_name": f"{name}.png", "width": 80, "height": 64}
            for n, name in enumerate("ab")
        ],
        "categories": [{"id": 3, "name": "cyst"}, {"id": 5, "name": "no"}],
        "annotations": [
            {"image_id": 0, "category_id": 3, "bbox": [20.2, 16, 39.9, 32]},
            {"image_id": 0, "category_id": 5, "segmentation": [[40, 32, 83, 32, 60, 64]]},
        ],
    }
    return write("set/annotations/instances.json", json.dumps(content))


def yolo():
    make("set/images/a.png", "set/images/b.png")
    write("set/labels/a.txt", "0 0.5 0.5 0.5 0.5", "1 0.5 0.5 1 0.5 0.75 1")
    return write("set/data.yaml", "train: images", "names: [cyst, no]")


LESIONS = {"set/images/a.png 20,16,40,32": "cyst", "set/images/a.png 40,32,40,32": "no"}


@pytest.mark.parametrize("annotate", [coco, yolo])
@pytest.mark.parametrize("way", ["folder", "labels", "source"])
def test_boxes_of_annotation_tools_are_lesions(empty, annotate, way):
    file = annotate()
    given = {"folder": ("set", None), "labels": ("set", file), "source": (file, None)}[way]
    empty.add(given[0], labels=given[1], **QUICK)
    whole = {} if way == "source" else {"set/images/a.png": "cyst|no"}
    assert held(empty) == LESIONS | whole | {"set/images/b.png": None}
    assert empty.add(given[0], labels=given[1], prune=True).unchanged == len(empty)


def test_yolo_files_beside_their_pictures_take_names_from_a_list():
    make("set/a.png")
    write("set/a.txt", "1 0.5 0.5 0.25 0.5 0.93")
    write("set/classes.txt", "cyst", "mass")
    assert [(e.label, str(e.annotation)) for e in listed("set") if e.annotation] == [
        ("mass", "30,16,20,32")
    ]


def test_two_yolo_sets_in_one_folder_keep_their_own_classes():
    for name in ("cyst", "mass"):
        make(f"set/{name}/images/a.png")
        write(f"set/{name}/labels/a.txt", "0 0.5 0.5 0.5 0.5")
        write(f"set/{name}/data.yaml", "names:", f"  0: {name}")
    assert [entry.label for entry in listed("set") if entry.annotation] == ["cyst", "mass"]


def test_wrong_annotation_file_is_refused_with_its_cause():
    file = yolo()
    write("set/labels/b.txt", "0 40 32 10 10")
    with pytest.raises(LikecaseError, match=r"b\.txt, line 1: a YOLO line"):
        listed(file)
    with pytest.raises(LikecaseError, match=r"no COCO file.*it lacks 'images'"):
        listed(write("t.json", "{}"))
