import pytest

from grainsort import training


@pytest.fixture(scope="session")
def seeds_table(data):
    return data / "seeds-uci" / "spellings" / "header-named-classes.csv"


@pytest.fixture(scope="session")
def seeds(seeds_table):
    return training.load(seeds_table)


@pytest.fixture(scope="session")
def seeds_model(seeds, tmp_path_factory):
    path = tmp_path_factory.mktemp("seeds") / "seeds.json"
    training.train(seeds, training.Options(recipe="seeds")).model.save(path)
    return path
