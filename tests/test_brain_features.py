from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from likecase.cases.subject import Brain, Subject
from likecase.errors import UnreadableError
from likecase.features.regional import Regional, brain_features
from likecase.sources.brains.scans import read_brain
from likecase.sources.brains.volumes import read_volume


def millimetres(spacing, reach=(30, 30, 30)):
    axes = (np.arange(-r, r + 0.01, step) for r, step in zip(reach, spacing, strict=True))
    return np.meshgrid(*axes, indexing="ij")


def measured(mask, spacing=(1, 1, 1), pet=None):
    pet = np.ones(mask.shape) if pet is None else pet
    brain = Brain(pet, mask.astype(float), mask.astype(int), spacing, ["it"])
    return brain_features(brain).values["it"]


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 1, 0.8)])
def test_sphere_is_solid_and_convex(spacing):
    found = measured(np.linalg.norm(millimetres(spacing), axis=0) < 20, spacing)
    assert [found["solidity"], found["convexity"]] == pytest.approx([1, 1], abs=0.035)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (1.5, 1, 0.8)])
def test_hollow_sphere_has_the_solidity_and_convexity_of_its_radii(spacing):
    radius = np.linalg.norm(millimetres(spacing), axis=0)
    found = measured((radius > 15) & (radius < 25), spacing)
    assert found["solidity"] == pytest.approx(1 - (15 / 25) ** 3, abs=0.025)
    assert found["convexity"] == pytest.approx(25**2 / (25**2 + 15**2), abs=0.02)


def test_even_uptake_has_no_lesion_even_at_the_brains_edge():
    ball = np.linalg.norm(millimetres((1, 1, 1)), axis=0) < 25
    found = measured(ball, pet=7.0 * ball)
    expected = {"mean_index": 1, "fisher_index": 0, "dog_area": 0, "dog_mean": 1, "dog_contrast": 1}
    assert expected.items() <= found.items()


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 0.8)])
def test_cold_lesion_is_found_with_its_size_and_depth(spacing):
    radius = np.linalg.norm(millimetres(spacing), axis=0)
    found = measured(radius < 28, spacing, np.where(radius < 8, 2.0, 4.0))
    assert found["dog_area"] == pytest.approx((8 / 28) ** 3, rel=0.4)
    assert found["dog_contrast"] == pytest.approx(0.5, abs=0.1)


def test_pet_indices_are_relative_to_the_cerebellum_and_volume_counts_grey_matter():
    labels = np.repeat([1, 2, 3, 4], 6)[:, None, None] * np.ones((24, 10, 10), int)
    pet = np.array([0, 4.0, 6, 1, np.nan])[labels]
    pet[6:12, :5] = 10
    mr = np.array([0, 60, 60, 100, 20])[labels] + np.random.default_rng(0).normal(
        0, 2, labels.shape
    )
    mr[6:9] += 40
    names = ["cerebelum_3_l", "cuneus", "left_cerebellum_white_matter", "unscanned"]
    brain = Brain(pet, mr, labels, (1, 1, 1), names)
    found = brain_features(brain).values
    assert found["cuneus"]["mean_index"] == pytest.approx(8 / 4)
    assert found["cuneus"]["fisher_index"] == pytest.approx(2 / 8)
    assert found["cuneus"]["volume"] == pytest.approx(1 / 8, abs=0.002)
    assert len(found["cuneus"]) == 8
    assert list(found["unscanned"]) == ["volume"]
    scanned, tabled = Regional().describe([brain, Subject(found)])
    assert Subject.unpack(scanned) == Subject.unpack(tabled)
    with pytest.raises(UnreadableError, match="no uptake in the cerebellum"):
        brain_features(replace(brain, pet=pet * (labels > 1)))


def head(kind, spacing, transform=None, origin=(0, 0, 0), scalp=False):
    """A lopsided brain of four grey regions around white matter, as seen through `transform`."""
    z, y, x = millimetres(spacing[::-1], (75, 96, 84))
    first = np.array([x.min(), y.min(), z.min()])
    if transform:
        moved = np.tensordot(np.reshape(transform.GetMatrix(), (3, 3)), [x, y, z], 1)
        x, y, z = moved + np.reshape(transform.GetTranslation(), (3, 1, 1, 1))

    def ball(centre, radii):
        return sum(((a - c) / r) ** 2 for a, c, r in zip((x, y, z), centre, radii, strict=True)) < 1

    lobe = ball((0, 35, -28), (30, 22, 18)) | ball((30, -20, -22), (14, 22, 16))
    white = ball((0, 0, 5), (33, 48, 24))
    grey = (ball((0, 0, 3), (48, 62, 38)) | lobe) & ~white
    fluid = ball((8, -10, 8), (8, 20, 8))
    labels = grey * (10 + 10 * (x > 0) + 20 * (y > 0))
    skin = scalp * (ball((0, 0, -2), (68, 82, 60)) & ~ball((0, 0, -2), (63, 77, 55)))
    values = {
        "atlas": labels,
        "mr": 60 * grey + 100 * white - 80 * fluid + 110 * skin,
        "pet": (5 + labels / 10) * grey + 2 * (white & ~fluid),
    }[kind]
    image = sitk.GetImageFromArray(values.astype(np.float32))
    image.SetSpacing(spacing)
    image.SetOrigin((first + origin).tolist())
    return image


@pytest.fixture
def save(tmp_path):
    def save(image, name):
        sitk.WriteImage(image, str(tmp_path / name))
        return str(tmp_path / name)

    return save


def test_axis_order_and_format_change_nothing(save, tmp_path):
    (tmp_path / "labels.csv").write_text("index,name\n10,Front R\n20,Front L\n30,Cerebellum\n")
    images = head("pet", (3, 3, 3)), head("mr", (2, 2, 3)), head("atlas", (2, 2, 2))
    plain = read_brain(*map(save, images, ("pet.nii.gz", "mr.nii", "atlas.nii.gz")))
    turned = map(sitk.DICOMOrient, images, ("RAS", "SPL", "AIR"))
    other = read_brain(*map(save, turned, ("pet.nrrd", "mr.nii.gz", "atlas.mha")))
    assert plain.names == ["front_r", "front_l", "cerebellum", "region_40"]
    assert plain.spacing == (3, 2, 2)
    found = brain_features(plain)
    assert found == brain_features(other)
    assert found.values["front_r"]["mean_index"] == pytest.approx(6 / 8, abs=0.02)
    # In place already, so the atlas is not moved: it has as many voxels as if drawn on this grid.
    drawn = sitk.GetArrayFromImage(head("atlas", (2, 2, 3)))
    assert np.count_nonzero(plain.labels) == pytest.approx(np.count_nonzero(drawn), rel=0.02)


@pytest.mark.parametrize("with_template", [False, True])
def test_registration_undoes_known_misalignments_the_same_way_each_time(save, with_template):
    turn = sitk.Euler3DTransform((0, 0, 0), 0.25, -0.1, 0.15, (4, -5, 3))
    other_turn = sitk.Euler3DTransform((0, 0, 0), -0.1, 0.05, 0, (0, 3, -2))
    smaller, pet_view = (
        sitk.AffineTransform(1.1 * np.array(t.GetMatrix()), t.GetTranslation())
        for t in (turn, other_turn)
    )
    paths = [
        save(head("pet", (3, 3, 3), pet_view, (-40, 0, 25)), "pet.nii"),
        save(head("mr", (2, 2, 2), smaller, (30, -90, 200), scalp=True), "mr.nii"),
        save(head("atlas", (2, 2, 2)), "atlas.nii"),
        save(head("mr", (2, 2, 2)), "template.nii") if with_template else None,
    ]
    brain = read_brain(*paths)
    regions = brain.labels > 0
    assert (brain.mr[regions] == 60).mean() > 0.9
    assert [np.median(brain.pet[brain.labels == n]) for n in (1, 2, 3, 4)] == [6, 7, 8, 9]
    # Shapes stay in the subject's space, where the brain is smaller than the atlas.
    in_atlas = np.count_nonzero(sitk.GetArrayFromImage(read_volume(paths[2])))
    assert regions.sum() / in_atlas == pytest.approx(1 / 1.1**3, rel=0.07)
    if with_template:
        np.testing.assert_array_equal(read_brain(*paths).pet, brain.pet)


def test_atlas_of_one_nucleus_stays_where_its_header_puts_it(save):
    atlas = head("atlas", (2, 2, 2)) * 0
    atlas[28:34, 45:51, 37:43] = 1
    scans = save(head("pet", (3, 3, 3)), "pet.nii"), save(head("mr", (2, 2, 2)), "mr.nii")
    brain = read_brain(*scans, save(atlas, "atlas.nii"))
    assert brain.mr.shape == (6, 6, 6)
    assert (brain.mr == 100).all()


def test_zipped_nifti_is_not_mixed_up_with_an_unzipped_namesake(save):
    zeros = sitk.Image(4, 4, 4, sitk.sitkUInt8)
    save(zeros, "scan.nii")
    assert read_volume(save(zeros + 7, "scan.nii.gz"))[0, 0, 0] == 7


def test_mr_with_a_wrong_voxel_size_is_refused(save):
    images = head("pet", (3, 3, 3)), head("mr", (3, 3, 3)), head("atlas", (3, 3, 3))
    images[1].SetSpacing((1, 1, 1))
    with pytest.raises(UnreadableError, match="MR"):
        read_brain(*map(save, images, ("pet.nii", "mr.nii", "atlas.nii")))


def test_unusable_volumes_are_refused_with_the_cause(save, tmp_path):
    noise = sitk.GetImageFromArray(np.random.default_rng(0).random((20, 20, 20)))
    for name in ("cut.nii", "cut.nii.gz", "cut.nrrd", "cut.mha"):
        save(noise, name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:9000])
        with pytest.raises(UnreadableError, match="damaged"):
            read_volume(str(tmp_path / name))
    with pytest.raises(UnreadableError, match="3 frames"):
        read_volume(save(sitk.JoinSeries([noise] * 3), "dynamic.nii"))
    assert read_volume(save(sitk.JoinSeries([noise]), "static.nrrd")).GetSize() == (20, 20, 20)
    good = save(noise, "good.nii")
    with pytest.raises(UnreadableError, match=r"the MR .*gone.nii: there is no such file"):
        read_brain(good, str(tmp_path / "gone.nii"), good)
    with pytest.raises(UnreadableError, match=r"the PET .* is blank"):
        read_brain(save(noise * 0, "blank.nii"), good, good)
    with pytest.raises(UnreadableError, match="not a volume of labels"):
        read_brain(good, good, good)
