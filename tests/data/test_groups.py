from pathlib import Path

import pytest

from grainsort.data.groups import groups_of_pictures
from grainsort.errors import InputError

PICTURES = ["set/kama/1.jpg", "set/rosa/1.jpg", "set/rosa/b (2).JPG"]


def groups(tmp_path, content):
    (tmp_path / "groups.tsv").write_text(content)
    return groups_of_pictures(tmp_path / "groups.tsv", PICTURES, Path("set")).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "file\tgroup\nkama/1.jpg\tp 1\nrosa/1.jpg\tp 2\nrosa/b (2).JPG\tp 2\n",
        "Plates of May\nPlate;File\np 1;kama\\1.jpg\np 2;rosa\\1.jpg\nP 2;rosa\\B (2).jpg\n",
        "C:/set/kama/1.jpg,p 1\n./rosa/1.jpg,p 2\nb (2),p 2\n",
    ],
)
def test_pictures_are_found_however_they_are_listed(tmp_path, content):
    assert groups(tmp_path, content) == ["p 1", "p 2", "p 2"]


def test_a_picture_does_not_take_the_group_of_its_namesake(tmp_path):
    with pytest.raises(InputError, match=r"no group for set/rosa/1\.jpg"):
        groups(tmp_path, "kama/1.jpg,a\nrosa/b (2).JPG,b\n")
    with pytest.raises(InputError, match="several groups"):
        groups(tmp_path, "1.jpg,a\n1.jpg,b\nb (2).JPG,b\n")
