"""A SEG or RTSTRUCT marks the images that it refers to, and no others."""

import numpy as np
import pydicom
import pytest
from dicom_samples import enhanced
from pydicom import uid
from samples import dataset, item
from scan_samples import VOXELS, masks_in, segmentation, slices, structure_set, volume_in, written

from likecase import Annotation, Entry
from likecase.errors import UnreadableError
from likecase.sources.cache import SourceCache
from likecase.sources.expanding import Expander
from likecase.sources.reading import read

LABELS = np.zeros(VOXELS.shape, np.uint8)
LABELS[4, 2:6, 3:9] = 1
STUDY = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3", "PatientID": "A"}
ULTRASOUND = {"SOPClassUID": uid.UltrasoundImageStorage, "Modality": "US", **STUDY}


def drawn_on(folder, image, labels):
    """The image's file, and highdicom's SEG of it, which has references but no positions."""
    (path,) = written(folder, [image])
    return path, str(segmentation(folder / "seg", [image], labels))


def drawn_on_a_cine(folder):
    """highdicom marks only a single frame this way, so the reference to the fifth is added."""
    cine = dataset(VOXELS, **ULTRASOUND)
    _, seg = drawn_on(
        folder, dataset(VOXELS[4], SOPInstanceUID=cine.SOPInstanceUID, **ULTRASOUND), LABELS[4]
    )
    (path,) = written(folder, [cine])
    refer(seg, ReferencedFrameNumber=5)
    return path, seg


def refer(seg, **tags):
    made = pydicom.dcmread(seg)
    [derivation] = made.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    derivation.SourceImageSequence[0].update(tags)
    made.save_as(seg)


def test_a_seg_marks_the_frame_of_a_cine_that_it_names(tmp_path):
    path, seg = drawn_on_a_cine(tmp_path)
    assert np.array_equal(volume_in(tmp_path, *masks_in(seg)).lesion.mask, LABELS)
    assert read(Entry(path, annotation=masks_in(seg)[0], slice=4)).volume.lesion.mask.sum() == 24
    with pytest.raises(UnreadableError, match="another image or frame"):
        read(Entry(path, annotation=masks_in(seg)[0], slice=3))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ReferencedFrameNumber": None}, "which frame"),
        ({"ReferencedFrameNumber": 7}, "another image or frame"),
        ({"SpatialLocationsPreserved": "NO"}, "resample"),
    ],
)
def test_a_seg_whose_frame_cannot_be_told_is_refused(tmp_path, change, cause):
    _, seg = drawn_on_a_cine(tmp_path)
    refer(seg, **change)
    with pytest.raises(UnreadableError, match=cause):
        volume_in(tmp_path, *masks_in(seg))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({}, "another image"),
        ({"SeriesInstanceUID": "1.2.9"}, "another scan"),
        ({"SeriesInstanceUID": "1.2.9", "PatientID": "B"}, "another patient"),
    ],
)
def test_a_seg_of_a_flat_image_marks_no_other(tmp_path, other, cause):
    path, seg = drawn_on(tmp_path, dataset(VOXELS[4], **ULTRASOUND), LABELS[4])
    (mark,) = masks_in(seg)
    assert np.array_equal(read(Entry(path, annotation=mark)).volume.lesion.mask[0], LABELS[4])
    with pytest.raises(UnreadableError, match=cause):
        read(Entry(dataset(VOXELS[4], **ULTRASOUND | other), annotation=mark))


def test_a_shared_frame_of_reference_lends_a_seg_to_the_same_patient_only(tmp_path):
    seg = str(segmentation(tmp_path / "seg", slices(PatientID="A"), LABELS))
    for patient in "AB":
        written(tmp_path / patient, slices(PatientID=patient, SeriesInstanceUID="1.2.9"))
    assert np.array_equal(volume_in(tmp_path / "A", *masks_in(seg)).lesion.mask, LABELS)
    with pytest.raises(UnreadableError, match="another patient"):
        volume_in(tmp_path / "B", *masks_in(seg))


def test_each_roi_has_its_own_frame_of_reference(tmp_path):
    written(tmp_path, slices())
    path = structure_set(tmp_path / "rs", [("a", "GTV", [(2, 3, 4, 5)])] * 2)
    made = pydicom.dcmread(path)
    made.ReferencedFrameOfReferenceSequence.append(item(FrameOfReferenceUID="1.7"))
    for roi, space in zip(made.StructureSetROISequence, ("1.2.4", "1.7"), strict=True):
        roi.ReferencedFrameOfReferenceUID = space
    made.save_as(path)
    assert volume_in(tmp_path, Annotation.of(mask=path, mask_value=1)).lesion.mask.sum() == 25
    with pytest.raises(UnreadableError, match="another scan"):
        volume_in(tmp_path, Annotation.of(mask=path, mask_value=2))


@pytest.mark.parametrize("tags", [{}, {"Modality": "XA"}])
@pytest.mark.parametrize("drawn", [0, 1])
def test_a_seg_finds_its_own_phase_or_view_in_a_folder(tmp_path, tags, drawn):
    phases = [slices(VOXELS + n, AcquisitionNumber=n, PatientID="A", **tags) for n in range(2)]
    written(tmp_path / "scan", phases[0] + phases[1])
    seg = segmentation(tmp_path / "seg.dcm", phases[drawn], LABELS)
    (entry,) = Expander(SourceCache())(Entry(tmp_path / "scan", mask=seg))
    volume = read(entry).volume
    assert np.array_equal(volume.voxels[volume.lesion.mask], VOXELS[LABELS > 0] + drawn)


def test_a_box_finds_the_volume_of_an_enhanced_file_that_holds_its_frame(tmp_path):
    frames = [(3 * (n // 2), {"MRDiffusion": {"DiffusionBValue": n % 2 * 800}}) for n in range(6)]
    (path,) = written(tmp_path, [enhanced(VOXELS, frames)])
    (entry,) = Expander(SourceCache())(Entry(path, box=(1, 1, 4, 4), slice=3))
    assert np.array_equal(read(entry).volume.voxels, VOXELS[1::2])
