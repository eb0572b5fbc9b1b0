import json

import pytest

from grainsort.errors import InputError
from grainsort.lot.grades import GradeResult, standards_for
from grainsort.lot.shares import Interval

OWN = {
    "name": "Mill",
    "classes": "Jasmine",
    "grades": [{"name": "pure", "at_least": 0.9}, {"name": "mixed"}],
}


@pytest.mark.parametrize(
    ("classes", "low", "high", "grades"),
    [
        (["Vitreous", "Non vitreous"], 0.75, 0.8, ["Hard Amber Durum", "over the limit"]),
        (["vitreous", "starchy"], 0.6, 0.749, ["Amber Durum", "over the limit"]),
        (["vitreous", "starchy"], 0.7, 0.8, ["undecided", "over the limit"]),
        (["vitreous", "piebald"], 0.2, 0.27, ["Durum", "within the limit"]),
        (["durum", "mottled"], 0.036, 0.2, ["over the limit"]),
        (["durum", "mottled"], 0.02, 0.035, ["within the limit"]),
        (["durum", "bread_wheat"], 0.02, 0.04, ["undecided"]),
        (["normal", "protruding"], 0.11, 0.2, ["first grade"]),
        (["whole rice", "broken"], 0, 0.01, []),
    ],
)
def test_built_in_limits(classes, low, high, grades):
    share = Interval(low, low, high)
    assert [GradeResult(standard, (), share).grade for standard in standards_for(classes)] == grades


def test_mottled_grains_are_not_counted_as_mitadine():
    classes = ["vitreous", "starchy", "mottled"]
    limits = {s.grades[0].limit: s.members(classes) for s in standards_for(classes)}
    assert (limits[0.27], limits[0.035]) == ([False, True, False], [False, False, True])


def test_users_add_limits_by_option_or_in_their_own_folder(tmp_path, monkeypatch):
    path = tmp_path / "grainsort/grades/mill.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(OWN), encoding="utf-8-sig")
    assert [standard.name for standard in standards_for(["jasmine"], [path])] == ["Mill"]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert [standard.name for standard in standards_for(["jasmine"])] == ["Mill"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.9", "90", "fractions"),
        ("0.9", "NaN", "fractions"),
        ('"Mill"', '"Mill", "by": "weight"', "count.*mass"),
        ("at_least", "atleast", "atleast"),
        (', {"name": "mixed"}', "", "a last one without"),
        ('{"name": "mixed"}', '{"name": "a", "at_least": 0.95}, {"name": "b"}', "strictest"),
        ("Jasmine", "barley", "none of the model's classes"),
        ("}]}", "", "line 1"),
    ],
)
def test_bad_limits_are_refused(tmp_path, old, new, message):
    (tmp_path / "own.json").write_text(json.dumps(OWN).replace(old, new))
    with pytest.raises(InputError, match=f"own.json.*{message}"):
        standards_for(["jasmine"], [tmp_path / "own.json"])
