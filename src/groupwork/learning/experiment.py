"""Training, evaluating and comparing, in the same way for all five analyses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

from groupwork.data.errors import InputError, choose
from groupwork.data.extras import require
from groupwork.learning import evaluation, model_file
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import Estimator
from groupwork.learning.scores import Evaluation

Method = TypeVar("Method", bound=Estimator)
_FROM_THE_DATA = ("labels", "rubric", "layers", "dimension")


@dataclass(frozen=True)
class Methods(Generic[Method]):
    """An analysis's methods, the default first, each as "module:Class" within the package.

    One whose module imports an extra's library is "module:Class:extra".
    """

    analysis: str
    homes: Mapping[str, str]

    def __call__(self, name: str | None = None) -> type[Method]:
        """A method's class. Importing it names any extra that it lacks."""
        if not isinstance(name, str | None):
            raise InputError(f"Give the method by its name: {', '.join(self.homes)}.")
        name = choose(name, self.homes, f"a method for {self.analysis}") if name else next(iter(self.homes))
        module, title, *extra = f"groupwork.{self.homes[name]}".split(":")
        found: type[Method] = getattr(require(module, *extra) if extra else import_module(module), title)
        return found

    def load(self, path: str | PathLike[str]) -> Method:
        return model_file.load_model(Path(path), self.analysis, self)


def checked_settings(kind: type[Estimator], given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings for a method, by their own names and with values of the right types.

    A setting `search` maps other settings to lists of values to try.
    """
    if not given or given == {"seed": 0}:
        return dict(given)
    from pydantic import TypeAdapter, ValidationError

    types: dict[str, Any] = {f.name: f.type for f in fields(kind) if f.name not in _FROM_THE_DATA}
    settings = {}
    for spelt, value in given.items():
        name = choose(spelt.replace("-", "_"), types, f'a setting of "{kind.method}"')
        try:
            settings[name] = TypeAdapter(types[name]).validate_python(value)
        except ValidationError as error:
            raise InputError(f'The setting {name} cannot be "{value}". {error.errors()[0]["msg"]}.') from None
    if search := settings.get("search"):
        tried = [checked_settings(kind, {name: value}) for name, values in search.items() for value in values]
        names = dict.fromkeys(name for one in tried for name in one if name != "search")
        settings["search"] = {name: [one[name] for one in tried if name in one] for name in names}
    return settings


def save_model(model: Estimator, path: str | PathLike[str]) -> Path:
    """Write any analysis's model as one safetensors file."""
    return model_file.save_model(model, Path(path))


@dataclass(frozen=True, eq=False)
class Experiment(Generic[Method]):
    """A method and the labelled data to fit it on.

    `peek` runs a fold with sight of its test cases, as a paper did. Its scores are marked optimistic.
    """

    estimator: Method
    cases: Cases
    peek: evaluation.Trial | None = None

    def evaluate(
        self,
        hold_out: str | None = None,
        folds: int | None = None,
        jobs: int | None = None,
        test: Cases | None = None,
    ) -> Evaluation:
        """Scores on held-out units, or on a second data set's cases."""
        cases = self.cases if test is None else self.cases.joined(self._alike(test))
        trial, folds = self.peek or evaluation.fit_and_answer, None if test else folds
        found = evaluation.evaluate(self.estimator, cases.held_out_by(hold_out), folds, jobs, trial)
        return self._detailed(replace(found, optimistic=bool(self.peek)), folds, jobs, test)

    def train(
        self, hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
    ) -> tuple[Method, Evaluation | None]:
        """The method fitted on all cases, and its held-out scores where there can be any."""
        model, found = evaluation.train(self.estimator, self.cases.held_out_by(hold_out), folds, jobs)
        return model, found and self._shown(found)

    @property
    def reading(self) -> dict[str, Any]:
        """Options with which a second data set is read, besides those given for the first."""
        return {}

    def _alike(self, test: Cases) -> Cases:
        """A second data set's cases, with inputs that mean what the first's do."""
        return test

    def _shown(self, found: Evaluation) -> Evaluation:
        """The evaluation with an analysis's own tables, where they cost nothing."""
        return found

    def _detailed(
        self, found: Evaluation, folds: int | None, jobs: int | None, test: Cases | None
    ) -> Evaluation:
        """What `evaluate` gives, which may take further runs on the same folds."""
        return self._shown(found)


# From each table's title to its rows. A row is built only when its turn comes.
Plan = Mapping[str, Mapping[str, Callable[[], Experiment[Method]]]]
