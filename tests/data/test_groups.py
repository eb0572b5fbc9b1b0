import pytest

from grainsort.data.picture_sets import PictureSet
from grainsort.errors import InputError

PICTURES = ["kama/1.jpg", "rosa/1.jpg", "rosa/b (2).JPG"]


def groups(tmp_path, content):
    (tmp_path / "groups.tsv").write_text(content)
    pictures = PictureSet(tmp_path, {tmp_path / name: "class" for name in PICTURES})
    pictures.read_groups(tmp_path / "groups.tsv", None)
    return [pictures.groups[path] for path in pictures.labels]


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
    with pytest.raises(InputError, match=r"no group for .*/rosa/1\.jpg"):
        groups(tmp_path, "kama/1.jpg,a\nrosa/b (2).JPG,b\n")
    with pytest.raises(InputError, match="several groups"):
        groups(tmp_path, "1.jpg,a\n1.jpg,b\nb (2).JPG,b\n")
