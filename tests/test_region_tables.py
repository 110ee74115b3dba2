import pytest

from likecase.errors import LikecaseError
from likecase.sources.cache import SourceCache
from likecase.sources.gathering import gather

APARC = [
    ["lh.aparc.thickness", "lh_cuneus_thickness", "lh_insula_thickness",
     "lh_MeanThickness_thickness", "BrainSegVolNotVent", "eTIV"],
    ["007", "1.941", "3.15", "2.5", "1217234.0", "1405915.2"],
    ["Sub-B", "2.015", "2.9", "2.4", "1100000.0", "1300000.7"],
]  # fmt: skip
THICKNESS = {
    "007": {"lh_cuneus": {"thickness": 1.941}, "lh_insula": {"thickness": 3.15}},
    "Sub-B": {"lh_cuneus": {"thickness": 2.015}, "lh_insula": {"thickness": 2.9}},
}
ASEG = """Measure:volume,Left-Accumbens-area,Left-Thalamus,3rd-Ventricle,5th-Ventricle,CSF,\
lhCortexVol,TotalGrayVol,BrainSegVol-to-eTIV,SurfaceHoles,EstimatedTotalIntraCranialVol
007,608.9,8000.5,900,0.0,1000,267928.8,706734.6,0.88,29,1405915.2
"""
APARC_STATS = """# subjectname 007
# hemi lh
# Measure Cortex, MeanThickness, Mean Thickness, 2.5, mm
# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg
cuneus    2183  1501  3236  1.941
insula    4000  2730  8732  3.150
"""
ASEG_STATS = """# ColHeaders  Index SegId NVoxels Volume_mm3 StructName
  1  26   600   608.9  Left-Accumbens-area
  2  10  8100  8000.5  Left-Thalamus-Proper
"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv", separator=","):
        if not isinstance(content, str):
            content = "".join(separator.join(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return str(path)

    return write


def values(*paths):
    [subjects] = gather(paths, SourceCache())
    return {entry.part: entry.image.subject.values for entry in subjects}


@pytest.mark.parametrize("separator", ["\t", ",", ";", " "])
@pytest.mark.parametrize(
    "rows", [APARC, list(zip(*APARC, strict=True))], ids=["wide", "transposed"]
)
def test_aparc_table_gives_regions_without_summaries(write, rows, separator):
    assert values(write(rows, "lh.txt", separator)) == THICKNESS


def test_aparc_table_with_bare_headings_takes_side_and_measure_from_its_corner(write):
    rows = [["lh.aparc.thickness", "cuneus", "insula"], *(row[:3] for row in APARC[1:])]
    assert values(write(rows)) == THICKNESS


def test_aseg_table_keeps_the_accumbens_area_as_a_volume_and_a_zero_as_a_value(write):
    volumes = {"left_accumbens_area": 608.9, "left_thalamus": 8000.5, "3rd_ventricle": 900}
    volumes |= {"5th_ventricle": 0, "csf": 1000}
    assert values(write(ASEG)) == {"007": {k: {"volume": v} for k, v in volumes.items()}}


def test_stats_files_agree_with_the_tables_made_from_them(write):
    raw = values(write(APARC_STATS, "lh.aparc.stats"), write(ASEG_STATS, "007/stats/aseg.stats"))
    tables = values(write(APARC), write(ASEG, "aseg.csv"))["007"]
    assert raw["007"]["lh_cuneus"] == {"area": 1501, "volume": 3236, "thickness": 1.941}
    assert len(raw["007"]) == 4
    assert all(tables[region].items() <= found.items() for region, found in raw["007"].items())


def test_two_parcellations_keep_their_regions_apart(write):
    other = APARC_STATS.replace("1.941", "2.2")
    raw = values(write(APARC_STATS, "lh.aparc.stats"), write(other, "lh.aparc.DKTatlas.stats"))
    table = values(write("lh.aparc.DKTatlas.thickness,lh_cuneus_thickness\n007,2.2\n"))
    assert table == {"007": {"lh_dktatlas_cuneus": {"thickness": 2.2}}}
    assert raw["007"]["lh_dktatlas_cuneus"]["thickness"] == 2.2
    assert raw["007"]["lh_cuneus"]["thickness"] == 1.941


def test_stats_file_cut_short_is_refused_with_its_row(write):
    path = write(APARC_STATS[:-14], "lh.aparc.stats")
    with pytest.raises(LikecaseError, match=r"lh.aparc.stats, row 6"):
        values(path)


def test_labels_and_covariates_never_become_regions(write):
    path = write(
        "Subject ID,Label,DX_GROUP,Age at scan,Sex,site,smoker,tau,ward,Name,"
        "Left insula,Right insula,Hippocampus volume\n"
        "a,1,2,61.5,1,14,0,230.5,north,Ann Lee,1.5,1.6,3000\n"
        "b,0,1,70.2,2,12,1,410.1,south,Bo Kim,1.1,1.2,2500\n"
    )
    [[found, _]] = gather([path], SourceCache())
    assert found.image.subject.values == {
        "left_insula": {"value": 1.5},
        "right_insula": {"value": 1.6},
        "hippocampus": {"volume": 3000},
    }
    assert {"label": "1", "age_at_scan": "61.5", "tau": "230.5"}.items() <= found.facts.items()
    assert "Ann Lee" not in found.facts.values()


def test_regions_of_an_unknown_atlas_are_told_from_facts(write):
    path = write("id,age,relapsed,tau,A1,A2,A3\nx,50,1,2.5,0.5,0.25,10\ny,60,0,3.5,0.75,0.5,12\n")
    assert values(path)["x"] == {"a1": {"value": 0.5}, "a2": {"value": 0.25}, "a3": {"value": 10}}


@pytest.mark.parametrize(
    "text",
    [
        "subject,hemi,region,thickness,tau\n007,lh,cuneus,1.941,5.5\n007,lh,insula,3.15,5.5\n"
        "Sub-B,lh,cuneus,2.015,7.5\nSub-B,lh,insula,2.9,7.5\n",
        "id,roi,measure,value\n007,lh_cuneus,ThickAvg,1.941\n007,lh_insula,ThickAvg,3.15\n"
        "Sub-B,lh_cuneus,ThickAvg,2.015\nSub-B,lh_insula,ThickAvg,2.9\nSub-B,eTIV,volume,9\n"
        "Sub-B,age,value,60\n",
    ],
)
def test_long_table_equals_the_wide_one(write, text):
    assert values(write(text)) == THICKNESS


@pytest.mark.parametrize(
    "text",
    [
        "patient,label,diagnosis,age,sex,site\na,adult,autism,55.4,M,X\n",
        "patient,label,diameter\na,benign,12.5\n",
        "patient,label,region\na,glioma,frontal\nb,glioma,parietal\n",
        "filename,patient,label,x,y,width,height\na.png,a,cyst,10,20,30,40\n",
        "id,x_min,y_min,x_max,y_max\na,10,20,30,40\n",
        "index,name\n2001,Precentral_L\n",
        "Notes on each subject\nid est, none\n",
        "",
    ],
)
def test_table_with_neither_paths_nor_regions_is_refused_for_lack_of_paths(write, text):
    with pytest.raises(LikecaseError, match=r"no column named path|no rows under|holds no table"):
        values(write(text))


def test_pasted_hemispheres_and_row_numbers_add_no_regions(write):
    text = "index,lh.aparc.area,lh_a_area,rh.aparc.area,rh_a_area\n41,x,10,x,11\n"
    assert values(write(text)) == {"x": {"lh_a": {"area": 10}, "rh_a": {"area": 11}}}


def test_column_of_remarks_in_a_transposed_table_is_no_subject(write):
    rows = [*APARC, ["Remarks", "checked", "", "", "", "fine"]]
    assert values(write(list(zip(*rows, strict=True)))) == THICKNESS


def test_the_eight_image_features_are_read_back_from_a_table(write):
    names = ["mean_index", "fisher_index", "dog_area", "dog_mean", "dog_contrast", "volume"]
    names += ["solidity", "convexity"]
    rows = [["patient", *(f"vermis_3_{name}" for name in names)], ["x", *"12345678"]]
    assert values(write(rows)) == {"x": {"vermis_3": dict(zip(names, range(1, 9), strict=True))}}


def test_decimal_commas_and_thousands_are_read(write):
    german = write("id;lh_a_thickness;lh_a_area\nx;1,941;1.501\ny;2,9;12.000,5\n")
    english = write('id,lh_a_thickness,lh_a_area\nx,1.941,"1,501"\ny,2.9,"12,000.5"\n', "en.csv")
    assert values(german) == values(english)
    assert values(german)["x"] == {"lh_a": {"thickness": 1.941, "area": 1501}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;lh_a_area;lh_b_area\nx;1,941;2,500\n", "row 2: is area of lh_a 1,941 in thousands"),
        ("id;lh_a_area;lh_b_area\nx;1.941;900\n", "row 2: is area of lh_a 1.941 in thousands"),
        ("id,lh_a_area\nx,10\ny,1e300\n", "row 3: the area of lh_a is '1e300'"),
        ("id,lh_a_area\nx,10\ny,1O\n", "row 3: the area of lh_a is '1O'"),
        ("id,lh_a_area\nx,10\ny,e1\n", "row 3: the area of lh_a is 'e1'"),
        ("id,lh_a_area\nx,10\ny,inf\n", "row 3: the area of lh_a is 'inf'"),
        ("id,lh_a_area\nx,10\n,12\n", "row 3: its id is empty"),
        ("MRN,lh_a_area\n123,10\n", "row 1: no column is named patient"),
    ],
)
def test_faulty_table_is_refused_with_its_row(write, text, message):
    with pytest.raises(LikecaseError, match=message):
        values(write(text))


def test_conflict_names_both_files_and_rows_but_a_repeat_is_none(write):
    first = write(APARC, "first.csv")
    assert values(first, write(APARC, "copy.csv")) == THICKNESS
    with pytest.raises(LikecaseError, match=r"second.csv, row 2: .* 2.9 in .*first.csv, row 3"):
        values(first, write("id,lh_insula_thickness\nSub-B,3.3\n", "second.csv"))


def test_missing_cells_tables_and_subjects_are_each_reported_once(write, caplog):
    left = write("id,lh_a_area,lh_b_area\nx,10,NA\ny,0.0,21\nz,12,22\nnobody,,\n", "left.csv")
    right = write("id,rh_a_area\nx,11\ny,13\n", "right.csv")
    found = values(left, right)
    assert {name: sorted(regions) for name, regions in found.items()} == {
        "x": ["lh_a", "rh_a"],
        "y": ["lh_b", "rh_a"],
        "z": ["lh_a", "lh_b"],
    }
    rows, cells = caplog.messages
    assert "1 row with no values, as nobody" in rows
    assert "3 cells: x lh_b area, y lh_a area, z rh_a area." in cells


def test_subject_written_as_a_float_is_the_same_subject(write):
    left, right = write("id,lh_a_area\n7,10"), write("id,rh_a_area\n7.0,11", "right.csv")
    assert values(left, right) == {"7": {"lh_a": {"area": 10}, "rh_a": {"area": 11}}}


def test_subject_that_lost_its_zeros_is_pointed_out(write, caplog):
    values(write("id,lh_a_area\n007,10"), write("id,rh_a_area\n7,11", "right.csv"))
    assert "007 and 7 count as two subjects" in caplog.text


def test_region_table_gives_its_labels_one_spelling(write):
    [subjects] = gather([write("id,label,lh_a_area\na,AD,1\nb,ad,2\nc,AD,3")], SourceCache())
    assert [entry.facts["label"] for entry in subjects] == ["AD"] * 3


def test_stats_file_saved_as_utf_16_is_read(write, tmp_path):
    (tmp_path / "lh.aparc.stats").write_text(APARC_STATS, "utf-16")
    assert values(tmp_path / "lh.aparc.stats") == values(write(APARC_STATS, "a/lh.aparc.stats"))


def test_images_beside_subjects_folders_are_indexed_and_those_within_are_not(write, tmp_path):
    for name in ("007/stats/aseg.stats", "007/mri/T1.nii", "007/check.png", "notes.txt"):
        write(ASEG_STATS, name)
    assert [source.kind for source in gather([tmp_path], SourceCache())] == ["subject"]
    picture = write("", "0071/a.png")
    files, subjects = gather([tmp_path], SourceCache())
    assert ([e.path for e in files if e.path], [e.part for e in subjects]) == ([picture], ["007"])
