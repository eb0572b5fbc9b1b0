"""Every name that the manual, examples and notebook of commit 4914561 show is still there."""

import pkgutil

import pytest

SHOWN = {
    "cluster": "on_cluster",
    "data.folders": "read_labelled_folder",
    "data.load": "Samples load_for_model load_labelled",
    "errors": "DeviceError GrainsortError InputError ToolError",
    "hdl.building": "build",
    "hdl.engine": "EngineProcessor",
    "hdl.unrolled": "Target UnrolledCore UnrolledProcessor",
    "lot.assessment": "assess terms_for",
    "lot.classification": "classify",
    "lot.tally": "Tally",
    "models": "AnfisClassifier CfsSelector MlpClassifier SelfOrganisingMap SomClassifier quantise",
    "program": "Datapath.run Program.inputs_of",
    "program.scaling": "ONE",
    "report.lot": "lot_page",
    "report.lot_text": "lot_text",
    "runtime": "Model.load Model.save open_device",
    "runtime.board": "Board",
    "runtime.engine": "load_model",
    "runtime.line": "Job.prepare Run.arm Run.disarm Run.snapshot Run.start Run.stop Run.wait",
    "runtime.pynq_board": "on_board",
    "runtime.registers": "IDENTITY Register",
    "runtime.selftest": "EXAMPLE",
    "runtime.words": "pack_records record_words",
    "sim.benches": (
        "CoreBench.stream Scoreboard.check ShellBench.expect_silence ShellBench.pace "
        "ShellBench.read ShellBench.receive ShellBench.send ShellBench.write"
    ),
    "sim.faults": "FaultyBoard.after FaultyBoard.flip_bit",
    "sim.formal": "cover prove",
    "training": "Options load train",
    "training.importing": "from_sklearn",
    "vision.annotate": "annotate",
    "vision.cutout": "Cutout",
    "vision.features": "feature_names measure_cutouts",
    "vision.imaging": "Imaging",
    "vision.measure": "measure_picture",
    "vision.measure_files": "measure_files",
    "vision.pictures": "png_bytes read_picture",
    "vision.stream": "",
    "vision.synthetic": "Sprite.of_cutout lay_belt render_belt render_tray write_training_folder",
}


@pytest.mark.parametrize("module", SHOWN)
def test_a_released_module_keeps_its_names(module):
    assert pkgutil.resolve_name(f"grainsort.{module}:")
    for name in SHOWN[module].split():
        assert pkgutil.resolve_name(f"grainsort.{module}:{name}") is not None
