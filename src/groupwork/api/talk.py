"""Talk: who takes part, draft codes for utterances, and models of your own codes or roles."""

from collections.abc import Sequence
from functools import partial

from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.formats.study.source import File, Source
from groupwork.learning.experiment import Experiment, Plan, run_evaluation
from groupwork.learning.scores import Evaluation
from groupwork.reports.comparison import Comparison, compare_plan
from groupwork.talk.coding import ready
from groupwork.talk.coding.coder import Coder
from groupwork.talk.drafts.confirmation import confirm
from groupwork.talk.drafts.result import Drafts, draft
from groupwork.talk.experiment import METHODS, TalkModel, build_experiment, comparison_plan, read_cases
from groupwork.talk.participation.result import participation
from groupwork.talk.roles.detector import RoleDetector
from groupwork.talk.source import Talk, read_talk

__all__ = [
    "Drafts",
    "compare",
    "confirm",
    "evaluate",
    "load_model",
    "participation",
    "predict",
    "read_talk",
    "train",
]


def load_model(path: File | None = None) -> TalkModel:
    """Read a talk model.

    Args:
        path: A file that `talk train` or `groupwork.save_model` wrote. By default, the ready coder.

    Returns:
        A coder of utterances or a detector of roles, for `predict`.

    Example:
        >>> talk.load_model().predict(["Why did it sink?"])
    """
    return METHODS.load(path or ready.WEIGHTS)


def predict(source: Talk, model: TalkModel | File | None = None, *, pseudonymise: bool = False) -> Drafts:
    """Draft a code for each utterance or, with a model of roles, for each student and minute.

    Args:
        source: Transcripts, recordings or a study, by path, or what `read_talk` returns. Use `read_talk`
            to name the group, add silent members or leave out the teacher.
        model: A model from `train`, or its file. By default, the ready coder.
        pseudonymise: Replace names, and keep the words out of the result.

    Returns:
        The drafts. `to_pandas()` gives the events, `review` lists them with the least certain first, and
        `save`, `to_elan` and `save_report` write them.

    Example:
        >>> talk.predict("group 3.vtt").to_elan("drafts.eaf")
    """
    return draft(
        source, model if isinstance(model, Coder | RoleDetector) else load_model(model), pseudonymise
    )


def train(
    data: Source,
    method: str | None = None,
    *,
    layer: str | None = None,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> TalkModel:
    """Learn people's codes from talk, and score the model on held-out groups.

    Args:
        data: A `Study`, a table of events, or a path. The talk is in its events' `text` or on speech tiers.
        method: For utterances' codes, "context" (the default), "tfidf" or "cues". For roles, "roles".
        layer: The layer to learn, if there are several: utterances' codes, or a state layer such as "role".
        selection: Which coder's codes, and which modality's, to learn from.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        encoder: The sentence encoder of the method "context", by name or folder.
        hold_out: A column, such as "class", whose values are held out whole. By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.

    Returns:
        The model, fitted on all the data. Its `held_out_` has the scores, and `caution` says if it should
        not be relied on.

    Example:
        >>> coder = talk.train("study", layer="move")
        >>> talk.predict("group 9.vtt", coder)
    """
    built = experiment(data, method, selection, layer=layer, rubric=rubric, encoder=encoder, seed=seed)
    return built.train(hold_out, folds, jobs)[0]


def evaluate(
    data: Source,
    method: str | None = None,
    *,
    layer: str | None = None,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: Source | None = None,
    control: str | Sequence[str] = (),
    curve: bool = True,
    seed: int = 0,
) -> Evaluation:
    """Score a method on groups that it has not seen, beside controls.

    Args:
        data: A `Study`, a table of events, or a path. The talk is in its events' `text` or on speech tiers.
        method: For utterances' codes, "context" (the default), "tfidf" or "cues". For roles, "roles".
        layer: The layer to learn, if there are several: utterances' codes, or a state layer such as "role".
        selection: Which coder's codes, and which modality's, to learn from.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        encoder: The sentence encoder of the method "context", by name or folder.
        hold_out: A column, such as "class", whose values are held out whole. By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        test: A second study to score on, in place of cross-validation.
        control: Columns, such as "task", that each serve as a further control.
        curve: For utterances' codes, also show how kappa grows with the number of coded groups.
        seed: The same input and seed give the same result.

    Returns:
        The held-out scores and predictions. For utterances' codes it also has `codes`, each code's scores;
        `people`, the human coders' agreement; and `curve`.

    Example:
        >>> talk.evaluate("study", layer="move").scores()["kappa"]
    """
    build = partial(
        experiment,
        method=method,
        selection=selection,
        layer=layer,
        rubric=rubric,
        encoder=encoder,
        seed=seed,
        curve=curve,
    )
    return run_evaluation(build, data, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def compare(
    data: Source,
    *,
    layer: str | None = None,
    selection: Selection | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score every method that can learn a layer, on the same folds.

    Args:
        data: A `Study`, a table of events, or a path. The talk is in its events' `text` or on speech tiers.
        layer: The layer to learn, if people coded several.
        selection: Which coder's codes, and which modality's, to learn from.
        rubric: A rubric, or the path of one, to use in place of the study's own.
        encoder: The sentence encoder of the method "context", by name or folder.
        hold_out: A column, such as "class", whose values are held out whole. By default, groups are.
        folds: How many folds. By default one for each group up to 25 groups, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.

    Returns:
        A table with a row for each method, and a verdict.

    Example:
        >>> talk.compare("study", layer="move").save("methods.html")
    """
    methods = plan(data, selection, layer=layer, rubric=rubric, encoder=encoder, seed=seed)
    return compare_plan(methods, hold_out, folds, jobs)


def experiment(
    data: Source,
    method: str | None = None,
    selection: Selection | None = None,
    *,
    layer: str | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    seed: int = 0,
    curve: bool = True,
) -> Experiment[TalkModel]:
    """A method and its cases, not yet fitted. The arguments are those of `evaluate`."""
    return build_experiment(read_cases(data, selection, layer, rubric), method, encoder, seed, curve)


def plan(
    data: Source,
    selection: Selection | None = None,
    *,
    layer: str | None = None,
    rubric: Rubric | File | None = None,
    encoder: str | None = None,
    seed: int = 0,
) -> Plan[TalkModel]:
    """The experiments that `compare` runs. The arguments are those of `compare`."""
    return comparison_plan(read_cases(data, selection, layer, rubric), encoder, seed)
