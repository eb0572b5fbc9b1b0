import contextlib
import json
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainsort.errors import InputError
from grainsort.runtime import Model, open_device
from programs import model_of, programs, random_mlp, with_gate


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    model_of(with_gate(random_mlp(3, 2, 2))).save(path)
    return path


@given(program=programs())
def test_a_model_comes_back_with_the_same_bytes_and_results(saved, program):
    model, first, second = model_of(with_gate(program)), saved.parent / "a", saved.parent / "b"
    model.save(first)
    loaded = Model.load(first)
    loaded.save(second)
    assert first.read_bytes() == second.read_bytes()
    rows = np.random.default_rng(0).normal(size=(20, program.n_inputs))
    before, after = (open_device(m, "cpu").run(rows) for m in (model, loaded))
    assert not before.differs_from(after).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: "", "cut off"),
        (lambda text: "area,length\n1,2\n", "not a grainsort model"),
        (lambda text: "[1, 2]", "not a grainsort model"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "newer.*upgrade"),
        (lambda text: text.replace('"scaling"', '"scales"'), "damaged|lacks"),
        (lambda text: text.replace('"first": -128', '"first": -127'), "does not cover"),
        (lambda text: text.replace('"input_bits": [8', '"input_bits": [8.5'), "integers"),
        (lambda text: text.replace('"reach": [1.0', '"reach": [NaN'), "finite"),
        (lambda text: text.replace("class 1", "class 0"), "twice"),
    ],
)
def test_a_damaged_file_gets_one_clear_error(saved, tmp_path, change, message):
    path = tmp_path / "bad.json"
    path.write_text(change(saved.read_text()))
    with pytest.raises(InputError, match=rf"bad\.json: .*({message})"):
        Model.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_loads(saved, tmp_path, encoding):
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(json.loads(saved.read_text()), indent=4), encoding=encoding)
    assert Model.load(path).identity == Model.load(saved).identity


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(1, len(value))):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@settings(max_examples=300)
@given(choice=st.data())
def test_any_replaced_value_is_refused_or_runs(saved, choice):
    content = json.loads(saved.read_text())
    *parents, key = choice.draw(st.sampled_from(list(places(content))))
    junk = [None, "x", -1, 0, 2**63, 10**400, 1.5, [], [[]], {}, True, [1, [2]]]
    reduce(lambda value, k: value[k], parents, content)[key] = choice.draw(st.sampled_from(junk))
    path = saved.with_name("junk.json")
    path.write_text(json.dumps(content))
    with contextlib.suppress(InputError):
        model = Model.load(path)
        for device in ("float", "cpu"):
            assert len(open_device(model, device).predict(np.zeros((2, 3)))) == 2


@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2, np.nan]], [["a", "b", "c"]]])
def test_rows_that_are_not_the_models_features_are_refused(saved, rows):
    with pytest.raises(InputError, match="x2"):
        open_device(Model.load(saved), "cpu").run(rows)
