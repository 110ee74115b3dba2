"""One DICOM series may hold several volumes. An ordinary scan stays one, whatever its clocks do."""

import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from dicom_samples import NIBABEL, by_dcm2niix, enhanced, nibabels, volumes_in
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.tag import Tag
from samples import dataset, item
from scan_samples import AXIAL, VOXELS, cases_in, slices, volume_in, written

from likecase import Annotation, Entry
from likecase.errors import UnreadableError
from likecase.sources.dicom.reading import read_header, read_series
from likecase.sources.dicom.series import HeaderSummary, Plane, Series
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.reading import read

MR = {"Modality": "MR", "SOPClassUID": uid.MRImageStorage}
ORDINARY_PART = "d610e6b29601"
"""What the first release made of `slices()`. Stored collections know their series by it."""


def flat(value, depths=None, **tags):
    """Slices that all hold one value, so that a mixture of two scans shows."""
    depths = 3 * np.arange(6) if depths is None else depths
    return slices(np.full((len(depths), 4, 4), value, np.int16), depths=depths, **tags)


def found(folder):
    """For each volume, the values in it and its number of slices. No slice may be left over."""
    cases = cases_in(folder)
    assert not cases.stills
    return sorted((np.unique(read_series(s).voxels).tolist(), len(s.frames)) for s in cases.series)


def numbered(made, **steps):
    """Give the slices tags that count up after so many of them."""
    for number, each in enumerate(made):
        each.update({tag: str(1000 + number // step) for tag, step in steps.items()})
    return made


@pytest.mark.parametrize("offset", [0, 1, 1.5])
@pytest.mark.parametrize(
    "steps",
    [
        {"TemporalPositionIdentifier": 6},
        {"AcquisitionNumber": 6},
        {"AcquisitionNumber": 3},
        {"AcquisitionTime": 6},
    ],
)
def test_two_phases_are_two_volumes_wherever_their_slices_lie(tmp_path, offset, steps):
    written(tmp_path, numbered(flat(1) + flat(2, offset + 3 * np.arange(6)), **steps))
    assert found(tmp_path) == [([1], 6), ([2], 6)]


@pytest.mark.parametrize(("offset", "expected"), [(1, [([1], 6), ([2], 6)]), (1.5, [([1, 2], 12)])])
def test_a_second_sweep_of_numbers_is_a_phase_unless_it_fits_evenly_in(tmp_path, offset, expected):
    made = flat(1) + flat(2, offset + 3 * np.arange(6))
    written(tmp_path, numbered(made, AcquisitionNumber=1, InstanceNumber=1))
    assert found(tmp_path) == expected


def private(group, creator, offset, vr):
    def put(each, value):
        each.private_block(group, creator, create=True).add_new(offset, vr, value)

    return put


def public(tag):
    return lambda each, value: setattr(each, tag, value)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("put", "values"),
    [
        (public("DiffusionBValue"), (0, 1000)),
        (public("DiffusionGradientOrientation"), ([1, 0, 0], [0, 1, 0])),
        (private(0x19, "SIEMENS MR HEADER", 0x0C, "IS"), (0, 1000)),
        (private(0x19, "SIEMENS MR HEADER", 0x0E, "FD"), ([1, 0, 0], [0, 1, 0])),
        (private(0x43, "GEMS_PARM_01", 0x39, "IS"), ([0, 8, 0, 0], [1000, 8, 0, 0])),
        (private(0x2001, "Philips Imaging DD 001", 0x03, "FL"), (0, 1000)),
        (private(0x43, "GEMS_PARM_01", 0x2F, "SS"), (0, 1)),
        (public("ImageType"), (["ORIGINAL", "PRIMARY", "M"], ["ORIGINAL", "PRIMARY", "P"])),
        (public("ImageType"), (["DERIVED", "PRIMARY", "WATER"], ["DERIVED", "PRIMARY", "FAT"])),
        (public("ComplexImageComponent"), ("MAGNITUDE", "PHASE")),
        (public("ConvolutionKernel"), ("B30f", "B70f")),
        (public("InversionTime"), (100, 900)),
        (public("TriggerTime"), (0, 400)),
    ],
)
def test_volumes_that_each_lack_a_slice_borrow_none(tmp_path, put, values, syntax):
    first, second = flat(1, **MR)[1:], flat(2, **MR)[:-1]
    for made, value in zip((first, second), values, strict=True):
        for each in made:
            put(each, value)
            each.file_meta.TransferSyntaxUID = syntax
    written(tmp_path, first + second)
    assert found(tmp_path) == [([1], 5), ([2], 5)]


@pytest.mark.parametrize("missing", [0, 3, 5, 6, 11])
def test_instance_numbers_alone_keep_volumes_apart_when_a_slice_is_missing(tmp_path, missing):
    made = numbered(flat(1) + flat(2) + flat(3), InstanceNumber=1)
    del made[missing]
    written(tmp_path, made)
    assert [values for values, _ in found(tmp_path)] == [[1], [2], [3]]


def test_heart_phases_follow_their_order_though_each_slice_has_its_own_heart_rate(tmp_path):
    phases = [flat(phase, **MR) for phase in range(4)]
    for phase, made in enumerate(phases):
        for number, each in enumerate(made):
            each.TriggerTime, each.AcquisitionNumber = phase * (20 + number // 2 * 10), number
    written(tmp_path, [each for made in phases for each in made])
    assert found(tmp_path) == [([phase], 6) for phase in range(4)]


@pytest.mark.parametrize("depths", [(0, 3, 6, 9, 12, 15), (0, 2, 4, 9, 14, 19), (0, 1, 2, 3, 4, 5)])
@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize(
    "tag", ["AcquisitionNumber", "AcquisitionTime", "TemporalPositionIdentifier", "KVP"]
)
def test_a_tag_that_changes_along_a_scan_does_not_split_it(tmp_path, tag, step, depths):
    written(tmp_path, numbered(flat(1, depths), **{tag: step}))
    assert found(tmp_path) == [([1], 6)]


@pytest.mark.parametrize("passes", [2, 3])
def test_slices_taken_in_interleaved_passes_are_one_volume(tmp_path, passes):
    made = flat(1, 3 * np.arange(12), **MR)
    for number, each in enumerate(made):
        turn = number % passes
        each.AcquisitionNumber, each.EchoTime = turn, 100 + turn / 2
        each.InstanceNumber = 12 * turn + number
    written(tmp_path, made)
    assert found(tmp_path) == [([1], 12)]


def test_blocks_that_share_a_slice_at_their_seam_are_one_volume(tmp_path):
    upper = flat(1, 15 + 3 * np.arange(6), AcquisitionNumber=2)
    written(tmp_path, flat(1, AcquisitionNumber=1) + upper)
    stills, (series,), _ = cases_in(tmp_path)
    assert (len(series.frames), len(stills)) == (11, 1)


@given(
    st.lists(st.sampled_from([2.5, 5.0]), min_size=1, max_size=40),
    st.integers(1, 9),
    st.sampled_from([1, -1]),
)
def test_no_numbering_by_blocks_splits_a_scan(gaps, block, direction):
    files = {}
    for n, depth in enumerate(np.cumsum([0, *gaps]).tolist()):
        time = (n // block,) * 4 + (n,)
        plane = Plane((0, 0, direction * depth), AXIAL, (5, 1, 1), 0, time, contrast=(n // block,))
        files[f"/{n}"] = HeaderSummary(str(n), "1", "1", "", (4, 4), (plane,))
    assert [len(series.frames) for series in cases_of(files).series] == [len(files)]


def test_an_ordinary_series_keeps_its_part_and_its_stored_recipe_loads(tmp_path):
    written(tmp_path, slices())
    (series,) = cases_in(tmp_path).series
    assert series.part == ORDINARY_PART
    first_release = [*series[:6], [frame[:4] for frame in series.frames]]
    loaded = Series.from_json(json.loads(json.dumps(first_release)))
    assert np.array_equal(read_series(loaded).voxels, VOXELS)


def test_magnitude_and_phase_are_the_volumes_that_dcm2niix_finds(tmp_path):
    tags = {**MR, "Manufacturer": "SIEMENS", "SeriesNumber": 1, "EchoTime": 5}
    made = [
        slices(VOXELS + n, ImageType=["ORIGINAL", "PRIMARY", kind, "ND"], **tags)
        for n, kind in enumerate("MP")
    ]
    pairs = [pair[:: (-1) ** n] for n, pair in enumerate(zip(*made, strict=True))]
    written(tmp_path, numbered([each for pair in pairs for each in pair], InstanceNumber=1))
    expected = {sitk.GetArrayFromImage(image).tobytes() for image in by_dcm2niix(tmp_path)}
    assert len(expected) == 2
    assert {volume.voxels.tobytes() for volume in volumes_in(tmp_path)} == expected


def dimensions(*keywords):
    return [item(DimensionIndexPointer=Tag(keyword)) for keyword in keywords]


@pytest.mark.parametrize(
    "says",
    [
        lambda n, z: {"FrameContent": {"DimensionIndexValues": [z + 1, n + 1]}},
        lambda n, z: {"FrameContent": {"StackID": str(n + 1)}},
        lambda n, z: {"FrameContent": {"FrameAcquisitionDateTime": f"2020010112000{n}"}},
        lambda n, z: {"MRDiffusion": {"DiffusionBValue": 500 * n}},
        lambda n, z: {"CardiacSynchronization": {"NominalCardiacTriggerDelayTime": 90 * n}},
        lambda n, z: {
            "MRImageFrameType": {"ComplexImageComponent": ("MAGNITUDE", "PHASE", "REAL")[n]}
        },
    ],
)
def test_enhanced_frames_are_parted_however_they_are_stored(tmp_path, says):
    order = np.random.default_rng(0).permutation(list(np.ndindex(3, 6)))[1:].tolist()
    voxels = np.array([np.full((4, 4), n, np.int16) for n, _ in order])
    frames = [(3 * z, says(n, z)) for n, z in order]
    listed = dimensions("InStackPositionNumber", "RepetitionTime")
    written(tmp_path, [enhanced(voxels, frames, DimensionIndexSequence=listed)])
    assert [values for values, _ in found(tmp_path)] == [[0], [1], [2]]


def test_a_cine_is_in_the_order_of_its_dimension_and_apart_from_its_phase(tmp_path):
    stored = [(2, "PHASE"), (2, "MAGNITUDE"), (1, "MAGNITUDE"), (3, "PHASE"), (1, "PHASE")]
    stored.append((3, "MAGNITUDE"))
    frames = [
        (
            0,
            {
                "FrameContent": {"DimensionIndexValues": time},
                "MRImageFrameType": {"ComplexImageComponent": component},
            },
        )
        for time, component in stored
    ]
    written(tmp_path, [enhanced(VOXELS, frames)])
    assert {volume.slices for volume in volumes_in(tmp_path)} == {(2, 1, 5), (4, 0, 3)}


def test_a_concatenation_is_one_volume(tmp_path):
    frames = [(3 * z, {}) for z in range(6)]
    parts = (np.s_[:3], np.s_[3:5], np.s_[5:])
    written(tmp_path, [enhanced(VOXELS[at], frames[at], ConcatenationUID="1.5") for at in parts])
    assert np.array_equal(volume_in(tmp_path).voxels, VOXELS)


def test_gated_spect_is_a_volume_for_each_time_slot(tmp_path):
    made = dataset(
        VOXELS,
        Modality="NM",
        ImageType=["ORIGINAL", "PRIMARY", "RECON GATED TOMO", "EMISSION"],
        SpacingBetweenSlices=4,
        TimeSlotVector=[1, 1, 1, 2, 2, 2],
        SliceVector=[1, 2, 3, 1, 2, 3],
        DetectorInformationSequence=[
            item(ImagePositionPatient=[1, 2, 3], ImageOrientationPatient=list(AXIAL))
        ],
    )
    written(tmp_path, [made])
    assert np.array_equal([one.voxels for one in volumes_in(tmp_path)], [VOXELS[:3], VOXELS[3:]])


def real_mosaic(name, seed):
    """A scanner's header. Its own pixels are blank in part, so they would hide a wrong order."""
    made = nibabels(name)
    made.PixelData = np.random.default_rng(seed).integers(0, 4000, (896, 896), "<u2").tobytes()
    return made


def test_real_mosaics_are_the_volumes_that_dcm2niix_finds(tmp_path):
    written(tmp_path, [real_mosaic("siemens_dwi_0", 0), real_mosaic("siemens_dwi_1000", 1)])
    expected = {sitk.GetArrayFromImage(one).astype("i2").tobytes() for one in by_dcm2niix(tmp_path)}
    volumes = volumes_in(tmp_path)
    assert [volume.voxels.shape for volume in volumes] == [(48, 128, 128)] * 2
    assert {volume.voxels.tobytes() for volume in volumes} == expected


@pytest.mark.filterwarnings("ignore:The DICOM readers are highly experimental")
@pytest.mark.parametrize("change", ["none", "only the CSA header counts", "descending"])
def test_a_point_in_a_mosaic_is_where_nibabel_puts_it(tmp_path, change):
    from nibabel.nicom.dicomwrappers import wrapper_from_file

    made = real_mosaic("siemens_dwi_0", 0)
    if change == "only the CSA header counts":
        del made[0x0019100A]
    if change == "descending":
        made.ImageOrientationPatient[0] = -1
    (path,) = written(tmp_path, [made])
    theirs = wrapper_from_file(path)
    point = Annotation.of(point=(theirs.affine @ (20, 90, 31, 1))[:3].tolist(), millimetres=True)
    volume = volume_in(tmp_path, point)
    assert volume.lesion.centre == pytest.approx(np.round(volume.lesion.centre), abs=0.01)
    at = tuple(round(index) for index in volume.lesion.centre)
    assert volume.voxels[at] == theirs.get_data()[20, 90, 31]
    tile = read(Entry(pydicom.dcmread(path), slice=31)).volume.voxels
    assert np.array_equal(tile[0], volume.voxels[at[0]])


def test_a_mosaic_whose_tiles_are_not_known_is_refused_by_name(tmp_path):
    stripped = nibabels("siemens_dwi_0")
    stripped.remove_private_tags()
    for path in (*written(tmp_path, [stripped]), NIBABEL / "0.dcm"):
        with pytest.raises(UnreadableError, match=r"Siemens mosaic.*convert it"):
            read_header(str(path))


@pytest.mark.parametrize("tiles", [VOXELS, VOXELS[0]])
def test_a_whole_slide_and_its_label_are_refused_by_name(tmp_path, tiles):
    made = dataset(tiles, SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage, Modality="SM")
    with pytest.raises(UnreadableError, match="whole-slide"):
        read_header(str(*written(tmp_path, [made])))
    with pytest.raises(UnreadableError, match="whole-slide"):
        read(Entry(made))
