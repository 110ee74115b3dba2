"""Conditions on columns. Each expected list is worked out by hand from ROWS."""

import csv

import numpy as np
import pytest
from samples import dataset, picture, save, save_dicom, table
from test_api import serving

from likecase import Collection, Entry, Method, UsageError

PIXELS = Method("pixels", lambda seen: np.asarray(seen.image.resize((4, 4))))
COLUMNS = ("label", "patient", "site", "age", "seen", "dmy", "unclear", "report", "size")
ROWS = [
    ("a|b", "p1", "north", "9", "20191231", "31/12/2019", "01/02/2020", "Small EFFUSION.", "<5mm"),
    ("a", "p1", "south", "60.0", "2020-01-31", "01/02/2020", "03/04/2020", "Clear.", "big"),
    ("250", "p2", "North", "065Y", "2020/12/31 10:30", "02/01/2020", "", "Effusion?", ""),
    ("250.0", "p3", "northeast", "101", "2021-01-01", "", "", "100% [clear]", ""),
    ("", "", "", "unknown", "", "", "", "", ""),
]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filters")
    with Collection(folder / "archive") as made:
        entries = [
            Entry(save(folder / f"{n}.png", picture(seed=n)), columns=dict(zip(COLUMNS, row)))  # noqa: B905
            for n, row in enumerate(ROWS)
        ]
        made.add(entries, methods=[PIXELS])
        yield made


def rows(hits):
    return sorted(int(hit.path.stem) for hit in hits)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("site=NORTH", [0, 2]),
        ("site!=north", [1, 3, 4]),
        (["site=north", "site = south"], [0, 1, 2]),
        (["site!=north", "site!=south", "site!="], [3]),
        ("site=", [4]),
        ("site>=northeast", [1, 3]),
        ("age=60", [1]),
        ("age>=60", [1, 2, 3]),
        ("age<60", [0]),
        (["age>60", "age<=65"], [2]),
        ("seen=2019-12-31", [0]),
        ("seen=2020-12-31", [2]),
        ("seen>=2020", [1, 2, 3]),
        ("seen<=2020", [0, 1, 2]),
        ("seen>2020-01", [2, 3]),
        ("seen<20200131", [0]),
        ("seen>2020-12-31 10:00", [2, 3]),
        ("dmy>2020-01-15", [1]),
        ("report~effusion", [0, 2]),
        ("report~0% [", [3]),
        ("size=<5mm", [0]),
        ("label=a", [0, 1]),
        ("label=b|a", [0]),
        ("label!=a", [2, 3, 4]),
        ("label=", [4]),
        ("patient=p1", [0, 1]),
        ("patient!=p1", [2, 3, 4]),
        ("patient=", [4]),
        ("path~3.png", [3]),
        ({"label": ["b", None], "site": ["north", None]}, [0, 4]),
        ({"age": 101}, [3]),
    ],
)
def test_a_condition_keeps_exactly_the_cases_that_meet_it(cases, where, expected):
    assert rows(cases.search(where=where)) == expected
    assert rows(cases.search(picture(seed=9), where=where, per_patient=0)) == expected


def test_codes_that_differ_by_a_trailing_zero_are_different_labels(cases):
    assert rows(cases.search(where="label=250")) == [2]
    assert rows(cases.search(where="label=250.0")) == [3]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        *((text, "A condition is") for text in ("age", "=5", "age=>60", "age==60", "age<>5")),
        *((text, "A condition is") for text in ("site!~n", "age≥60", "site=~n", {"age": ">=60"})),
        ("age>", "needs a value"),
        ("age>=old", "holds numbers"),
        ("age>=60,site=north", "holds numbers"),
        ("site>5", "holds text"),
        ("seen>last week", "holds dates"),
        ("seen>2020-13-45", "holds dates"),
        ("unclear>2020-01-15", "day or the month"),
        ("patient~p", "identifier"),
        ("60<age<70", "no column"),
        ({"age>=": 60}, "list of texts"),
    ],
)
def test_anything_else_is_refused(cases, where, cause):
    with pytest.raises(UsageError, match=cause):
        cases.search(where=where)


def test_cells_that_cannot_be_compared_are_mentioned(cases, caplog):
    cases.search(where="age>1")
    assert "1 value that cannot be read as numbers, such as 'unknown'" in caplog.text


def test_conditions_work_over_http_in_both_forms(cases):
    with serving(cases) as client:
        for where in (["site=north"], {"site": ["north"]}):
            assert client.post("/api/cases", json={"where": where}).json()["total"] == 2
        listed = client.post("/api/search", json={"where": ["age>=60"], "k": 2}).json()
        assert (listed["total"], len(listed["hits"])) == (3, 2)
        assert client.post("/api/cases", json={"where": ["age=>60"]}).status_code == 422


def test_conditions_alone_list_every_case_unless_a_limit_is_given(collection, cli, tmp_path):
    listing = ("search", "-c", collection.folder, "--where", "label!=blot")
    found = cli(*listing, "--json", "--csv", tmp_path / "list.csv", "--sheet", tmp_path / "l.png")
    assert (found.json["total"], len(found.json["hits"])) == (16, 16)
    assert len((tmp_path / "list.csv").read_text().splitlines()) == 17
    assert "16 matching cases; 3 shown" in cli(*listing, "-k", 3).out
    assert len(cli(*listing, "--per-patient", 1, "--json").json["hits"]) == 8
    assert cli(*listing, "--learned").status == 2


def test_a_patient_id_that_two_issuers_gave_is_refused(empty):
    sites = ("NORTH", "SOUTH")
    scans = [
        dataset(picture(seed=n), PatientID="4100", IssuerOfPatientID=site)
        for n, site in enumerate(sites)
    ]
    empty.add(scans, methods=[PIXELS])
    with pytest.raises(UsageError, match="fits 2 patients"):
        empty.search(where="patient=4100")
    last = list(empty)[-1]
    assert [hit.id for hit in empty.search(where={"patient": last.patient})] == [last.id]


def test_a_users_columns_named_like_ours_are_filtered_on_and_exported(empty, tmp_path):
    own = [(save(tmp_path / f"{n}.png", picture(seed=n)), 17 + n, 9 - n, n / 4) for n in range(3)]
    manifest = table(tmp_path / "own.csv", [("path", "id", "rank", "score"), *own])
    empty.add(manifest, methods=[PIXELS])
    hits = empty.search(picture(seed=9), where="id=18")
    hits.to_csv(tmp_path / "hits.csv")
    empty.export(cases=tmp_path / "cases.csv")
    for name in ("hits.csv", "cases.csv"):
        written = csv.DictReader((tmp_path / name).read_text().splitlines())
        [row] = [row for row in written if row["id"] == hits[0].id]
        assert (row["own_id"], row["own_rank"], row["own_score"]) == ("18", "8", "0.25")
        with Collection(tmp_path / f"from {name}") as again:
            again.add(tmp_path / name, methods=[PIXELS])
            assert again[hits[0].path].columns == {"id": "18", "rank": "8", "score": "0.25"}


def test_a_cell_that_the_header_overrides_is_still_exported(empty, tmp_path):
    named = save_dicom(tmp_path / "named.dcm", picture(), BurnedInAnnotation="YES")
    empty.add(Entry(named, columns={"burned_in": "no"}), methods=[PIXELS])
    empty.export(cases=tmp_path / "cases.csv")
    [row] = csv.DictReader((tmp_path / "cases.csv").read_text().splitlines())
    assert (row["burned_in"], row["own_burned_in"]) == ("YES", "no")
