import pytest

from programs import model_of, random_mlp, with_gate


@pytest.fixture(scope="session")
def model():
    return model_of(with_gate(random_mlp(3, 2, 2)))


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def built(cli, model_path, tmp_path_factory):
    """What `build` writes with no toolchain, in a folder whose name Tcl must not interpret."""
    folder = tmp_path_factory.mktemp("built") / "my [build] $HOME"
    cli("build", model_path, "-o", folder)
    return folder
