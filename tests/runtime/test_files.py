import pytest

from grainsort.errors import InputError
from grainsort.files import refuse_overwrite, staged_folder, write_whole


def test_a_failed_folder_leaves_what_was_there(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as folder:
        (folder / "kept").write_text("new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


def test_a_finished_folder_joins_what_was_there(tmp_path):
    (tmp_path / "mine").write_text("mine")
    with staged_folder(tmp_path) as folder:
        (folder / "made").write_text("made")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["made", "mine"]


def test_an_unwritable_path_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        write_whole(tmp_path, "a folder is in the way")


def test_an_input_is_never_the_output(tmp_path):
    (tmp_path / "table").touch()
    (tmp_path / "link").symlink_to("table")
    with pytest.raises(InputError, match="also an input"):
        refuse_overwrite(tmp_path / "link", tmp_path / "table")
