"""Training and evaluating a method, in the same way for all five analyses.

An analysis writes one function that builds an `Experiment` from its data and options. Its public `train` is
then `experiment(...).train(...)`, and its `evaluate` is `run_evaluation(partial(experiment, ...), data)`.
`api/collaboration.py` is the example.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from groupwork.data.errors import InputError, choose
from groupwork.data.extras import require
from groupwork.learning import evaluation, model_file
from groupwork.learning.cases import Cases
from groupwork.learning.model import Model
from groupwork.learning.scores import Evaluation

if TYPE_CHECKING:
    from groupwork.learning.estimator import Estimator

Method = TypeVar("Method", bound="Estimator")
Data = TypeVar("Data")
_SET_BY_THE_DATA = ("labels", "rubric", "layers", "dimension")


@dataclass(frozen=True)
class Methods(Generic[Method]):
    """An analysis's methods by name, each imported only when it is asked for.

    Attributes:
        analysis: The analysis's name, as model files record it.
        import_paths: Each method's "module:Class" within the package, the default first. A method that
            needs an install extra is "module:Class:extra".
    """

    analysis: str
    import_paths: Mapping[str, str]

    @property
    def names(self) -> list[str]:
        """The methods' names, the default first."""
        return list(self.import_paths)

    def __call__(self, name: str | None = None) -> type[Method]:
        """The class of the method called `name`, or of the default. A missing extra is named in the error."""
        if not isinstance(name, str | None):
            raise InputError(f"Give the method by its name: {', '.join(self.names)}.")
        name = choose(name, self.names, f"a method for {self.analysis}") if name else self.names[0]
        module, class_name, *extra = f"groupwork.{self.import_paths[name]}".split(":")
        kind: type[Method] = getattr(require(module, *extra) if extra else import_module(module), class_name)
        return kind

    def load(self, path: str | PathLike[str]) -> Method:
        """Read one of this analysis's models from a model file."""
        return model_file.load_model(Path(path), self.analysis, self)


def checked_settings(kind: type[Model], given: Mapping[str, Any]) -> dict[str, Any]:
    """Check a user's settings against a method's fields, and convert each value to its field's type.

    The setting `search` maps other settings to lists of values to try, which are checked in turn.
    """
    if not given or given == {"seed": 0}:
        return dict(given)
    from pydantic import TypeAdapter, ValidationError

    types: dict[str, Any] = {f.name: f.type for f in fields(kind) if f.name not in _SET_BY_THE_DATA}
    settings = {}
    for spelling, value in given.items():
        name = choose(spelling.replace("-", "_"), types, f'a setting of "{kind.method}"')
        try:
            settings[name] = TypeAdapter(types[name]).validate_python(value)
        except ValidationError as error:
            raise InputError(f'The setting {name} cannot be "{value}". {error.errors()[0]["msg"]}.') from None
    if search := settings.get("search"):
        tried = [checked_settings(kind, {name: value}) for name, values in search.items() for value in values]
        names = dict.fromkeys(name for one in tried for name in one if name != "search")
        settings["search"] = {name: [one[name] for one in tried if name in one] for name in names}
    return settings


def save_model(model: "Estimator", path: str | PathLike[str]) -> Path:
    """Write any analysis's model as one safetensors file.

    Args:
        model: A fitted model, such as `train` returns.
        path: The file to write. An existing file is replaced only if it is a model too.

    Returns:
        The path that was written.

    Example:
        >>> groupwork.save_model(groupwork.train("my-study"), "roles.safetensors")
    """
    return model_file.save_model(model, Path(path))


@dataclass(frozen=True, eq=False)
class Experiment(Generic[Method]):
    """A method and the labelled data to fit it on.

    Attributes:
        estimator: The method with its settings, not yet fitted.
        cases: The labelled data.
        optimistic_runner: Runs a fold with sight of its test cases, to reproduce a paper that did so.
            The scores are then marked as optimistic.
    """

    estimator: Method
    cases: Cases
    optimistic_runner: evaluation.FoldRunner | None = None

    def evaluate(
        self,
        hold_out: str | None = None,
        folds: int | None = None,
        jobs: int | None = None,
        test: Cases | None = None,
        control: str | Sequence[str] = (),
    ) -> Evaluation:
        """Score the method on held-out units, or on a second data set's cases. See `run_evaluation`."""
        from groupwork.learning.controls import with_column_controls  # It imports scikit-learn.

        cases = self.cases if test is None else self.cases.joined(self._align_test(test))
        cases = with_column_controls(cases.held_out_by(hold_out), control)
        runner, folds = self.optimistic_runner or evaluation.fit_and_predict, None if test else folds
        result = evaluation.evaluate(self.estimator, cases, folds, jobs, runner)
        return self._with_details(replace(result, optimistic=bool(self.optimistic_runner)), folds, jobs, test)

    def train(
        self, hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
    ) -> tuple[Method, Evaluation | None]:
        """The method fitted on all cases, and its held-out scores if there is more than one unit."""
        model, result = evaluation.train(self.estimator, self.cases.held_out_by(hold_out), folds, jobs)
        return model, result and self._with_tables(result)

    @property
    def test_options(self) -> dict[str, Any]:
        """Extra keyword arguments with which the experiment for a second, test data set is built."""
        return {}

    def _align_test(self, test: Cases) -> Cases:
        """Hook: convert a second data set's cases, so that their inputs mean what the first's do."""
        return test

    def _with_tables(self, found: Evaluation) -> Evaluation:
        """Hook: add the analysis's own tables to an evaluation, where they need no further fitting."""
        return found

    def _with_details(
        self, found: Evaluation, folds: int | None, jobs: int | None, test: Cases | None
    ) -> Evaluation:
        """Hook: add what `evaluate` shows and `train` does not, which may take further fitting."""
        return self._with_tables(found)


Plan = Mapping[str, Mapping[str, Callable[[], Experiment[Method]]]]
"""What `compare` runs: by table title and row name, a function that builds the row's experiment."""


def run_evaluation(
    build: Callable[..., Experiment[Method]],
    data: Data,
    *,
    test: Data | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    control: str | Sequence[str] = (),
) -> Evaluation:
    """The body of every analysis's `evaluate`.

    Args:
        build: Makes the experiment from a data set, its one positional argument.
        data: The labelled data to learn from.
        test: A second data set to score on, in place of cross-validation.
        hold_out: The column whose values are held out whole. By default, the data's own unit.
        folds: How many folds. By default one for each unit up to 25 units, else 10.
        jobs: How many cores to use. By default all, where that pays.
        control: Columns of the data that each serve as a further control.
    """
    experiment = build(data)
    test_cases = None if test is None else build(test, **experiment.test_options).cases
    return experiment.evaluate(hold_out, folds, jobs, test_cases, control)
