"""Spoilt copies of sound input: each is read as a usable case, or refused with a cause."""

import json
import random
import shutil
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pacs_samples import mock_pacs, multipart
from pydicom import dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.valuerep import STR_VR
from samples import item, save, save_dicom
from scan_samples import (
    AXIAL,
    VOXELS,
    itk_file,
    itk_like,
    itk_series,
    segmentation,
    slices,
    structure_set,
    written,
    zipped,
)

from likecase import Entry
from likecase.cases.scan import Scan
from likecase.errors import LikecaseError
from likecase.features.outlines import outline
from likecase.sources.cache import SourceCache
from likecase.sources.dicom.series import HeaderSummary, Plane, Series
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.expanding import Expander
from likecase.sources.pacs import connection, qido
from likecase.sources.pacs.address import Address
from likecase.sources.pacs.cases import Download
from likecase.sources.pacs.listing import list_series
from likecase.sources.reading import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = 25
TEXTS = [
    "",
    "0",
    "-1",
    "1",
    "3",
    "0.001",
    "9000",
    "1e8",
    "1e29",
    "1e300",
    "nan",
    "inf",
    "x",
    "1\\2",
]
LABELS = (VOXELS > 800).astype(np.uint8)


def spoil_bytes(path, dice):
    data = bytearray(path.read_bytes())
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) if dice.random() < 0.5 else min(len(data), 400))
        data[at : at + dice.choice([1, 1, 1, 4, 99])] = dice.choice(
            [dice.randbytes(1), dice.randbytes(1), b"\0", b"9", bytes(4), b"\xff" * 4]
        )
    path.write_bytes(data)


def spoil_tags(path, dice):
    made, places = dcmread(path), []
    made.walk(lambda holder, element: places.append((holder, element)))
    for holder, element in dice.sample(places, dice.randint(1, 3)):
        if element.VR == "US":
            value = struct.pack("<H", dice.choice([0, 1, 2, 3, 8, 12, 16, 32, 65535]))
        elif element.VR in STR_VR and dice.random() < 0.85:
            parts = [str(one) for one in (element.value if element.VM > 1 else [element.value])]
            parts[dice.randrange(len(parts))] = dice.choice(TEXTS)
            value = "\\".join(parts).encode()
        else:
            del holder[element.tag]
            continue
        value += b" " * (len(value) % 2)
        implicit = made.original_encoding[0]
        holder[element.tag] = RawDataElement(
            element.tag, element.VR, len(value), value, 0, implicit, True
        )
    made.save_as(path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """For each, the file to spoil and the entry that reads it."""
    folder = tmp_path_factory.mktemp("samples")
    scan, tags = folder / "scan", {"RescaleSlope": 1, "RescaleIntercept": -24, "PatientID": "1"}
    first, *_ = written(scan, made := slices(**tags))
    large, *_ = written(folder / "large", slices(np.tile(VOXELS, (1, 8, 8)), **tags)[::-1])
    shown = {"WindowCenter": 0, "WindowWidth": 900, "PixelPaddingValue": 0}
    (lone,) = written(folder / "lone", slices(VOXELS[:1], **tags | shown))
    (packed := slices(np.tile(VOXELS[:1], (1, 4, 4)))[0]).compress(uid.JPEG2000Lossless)
    frames = [item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, n])]) for n in range(6)]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=1)],
    )
    groups = {
        "PerFrameFunctionalGroupsSequence": frames,
        "SharedFunctionalGroupsSequence": [shared],
    }
    corners = {"MinX0": 2, "MinY0": 3, "MaxX1": 9, "MaxY1": 10}
    region = item(**{f"RegionLocation{name}": place for name, place in corners.items()})
    cine = {"Modality": "US", "SequenceOfUltrasoundRegions": [region]}
    image = itk_series(scan)
    files = [
        lone,
        *written(folder / "packed", [packed]),
        save_dicom(folder / "enhanced.dcm", VOXELS, **groups),
        save_dicom(folder / "cine.dcm", VOXELS, **cine),
        zipped(scan),
        *(itk_file(folder / name, image) for name in ("a.nii", "a.nrrd", "a.mha")),
    ]
    masks = [
        segmentation(folder / "seg.dcm", made, LABELS),
        structure_set(folder / "rs.dcm", [("a", "GTV", [(2, 3, 4, 5), (3, 3, 4, 2)])]),
        itk_file(folder / "m.nii", itk_like(LABELS, image)),
    ]
    mask, flat = save(folder / "m.png", LABELS[0]), save(folder / "a.png", LABELS[1])
    return [
        (first, Entry(scan)),
        (first, Entry(scan, box=(2, 2, 5, 5), slice=1)),
        (first, Entry(scan, mask=masks[1])),
        (large, Entry(large.parent, point=(3, 3, 3))),
        *((folder / file, Entry(file)) for file in files),
        *((folder / file, Entry(scan, mask=file)) for file in masks),
        (mask, Entry(flat, mask=mask)),
    ]


def use(case):
    """As the indexer does, past the point where a failure would be explained."""
    case.content(), case.fingerprint(), case.thumbnail(), json.dumps(case.header)
    if isinstance(case, Scan):
        volume = case.volume
        assert np.isfinite(volume.voxels).all()
        assert all(0 < step < np.inf for step in volume.spacing)
        assert len(volume.slices) == len(volume.voxels)
        assert volume.voxels.size < 10**7
        case.slice_thumbnails()
        if volume.lesion:
            assert np.isfinite(outline(volume).extent).all()


@pytest.mark.parametrize("number", range(16))
def test_spoilt_file_is_usable_or_refused(samples, tmp_path, number):
    path, entry = samples[number]
    sound = shutil.copy(path, tmp_path)
    for seed in range(ROUNDS):
        dice = random.Random(seed)
        (spoil_tags if seed % 3 and path.suffix == ".dcm" else spoil_bytes)(path, dice)
        try:
            with suppress(LikecaseError):
                for one in Expander(SourceCache())(entry):
                    with suppress(LikecaseError):
                        use(read(one, as_case=True))
        except Exception as error:
            error.add_note(f"{path.name}, seed {seed}")
            raise
        finally:
            shutil.copy(sound, path)


FEW = st.sampled_from([0.0, 1.0, 1.004, 2.0])
PLANES = st.builds(
    Plane,
    st.tuples(FEW, FEW, FEW) | st.just(()),
    st.sampled_from([(), AXIAL, (1, 0.01, 0, 0, 1, 0), (0, 1, 0, 0, 0, -1)]),
    st.just((1.0, 1.0, 1.0)),
    st.sampled_from([0.0, 9.0]),
    st.tuples(FEW, FEW),
    component=st.sampled_from([0, 1]),
    contrast=st.tuples(FEW),
)
UIDS = st.sampled_from(["", "1"])
SUMMARIES = st.builds(
    HeaderSummary,
    st.sampled_from("123456789"),
    UIDS,
    UIDS,
    UIDS,
    st.sampled_from([(4, 4), (4, 5)]),
    st.tuples(PLANES) | st.lists(PLANES, min_size=2, max_size=6).map(tuple),
    st.none(),
)


@given(st.lists(SUMMARIES, max_size=20, unique_by=lambda file: file.instance))
def test_every_frame_is_in_one_case_or_counted(files):
    stills, series, skipped = cases_of({f"/{n}": file for n, file in enumerate(files)})
    used = [(path, frame or 0) for path, frame in stills]
    used += [frame[:2] for one in series for frame in one.frames]
    assert len(set(used)) == len(used) == sum(len(file.planes) for file in files) - skipped.total()
    assert len({one.part for one in series}) == len(series)
    assert [Series.from_json(json.loads(json.dumps(one))) for one in series] == series


KEYS = st.sampled_from(qido.TAGS)
VALUES = st.sampled_from(["1.2", "Zebedee", "1/../2", "1 2", "", 6, -1, None, [], {}])
RESULTS = st.dictionaries(
    KEYS, st.fixed_dictionaries({"Value": st.lists(VALUES) | VALUES}) | VALUES
)


@given(st.lists(st.lists(RESULTS | VALUES, max_size=2) | RESULTS | VALUES, max_size=3))
def test_odd_listing_gives_sound_addresses_or_a_cause_and_never_the_servers_words(pages):
    with mock_pacs(*((200, page) for page in pages)) as (url, _):
        try:
            said = list(list_series(url).series)
            assert all(Address.of(series).series for series in said)
        except LikecaseError as error:
            said = error
    assert "Zebedee" not in str(said)


def test_spoilt_download_is_usable_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "PAUSES", ())
    body, header = multipart(slices())
    for seed in range(ROUNDS):
        (path := tmp_path / "body").write_bytes(body)
        spoil_bytes(path, random.Random(seed))
        with mock_pacs((200, path.read_bytes(), header)) as (url, _), suppress(LikecaseError):
            download = Download(f"{url}/studies/1/series/2")
            json.dumps(download.contents())
            for entry in download.entries().values():
                use(read(entry))
