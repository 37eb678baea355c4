import pytest

from groupwork.api.collaboration import experiment
from groupwork.collaboration.simulation import simulate_study

QUICK = {
    "svm": {},
    "mlp": {"epochs": 12},
    "resnet": {"epochs": 2, "batch": 8},
    "cnn": {"epochs": 10, "learning_rate": 0.01, "mixup": 60},
}


@pytest.fixture(scope="session")
def small_study():
    return simulate_study(groups=4)


@pytest.fixture(scope="session")
def fitted(small_study):
    """fitted("cnn") gives the method, briefly fitted on the small study, and its cases."""
    made = {}

    def fit(method, fresh=False):
        if fresh or method not in made:
            trial = experiment(small_study, method, **QUICK[method])
            cases = trial.cases
            made[method] = trial.estimator.fit(cases.inputs, cases.names, cases.units), cases
        return made[method]

    return fit


@pytest.fixture(scope="session")
def study_folder(small_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, table in small_study.tables().items():
        table.write_parquet(folder / f"{name}.parquet")
    return folder
