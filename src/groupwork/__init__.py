"""Rate student group work from coded observations, explain the rating and suggest what to change."""

from importlib import import_module
from typing import Any

# Each public name, and the module that it is imported from when first used, so that commands start at once.
# __init__.pyi lists the same names for editors and type checkers.
_MODULES = {
    "InputError": "data.errors",
    "Rubric": "data.rubric",
    "builtin_rubric": "data.rubric",
    "Selection": "data.selection",
    "Study": "data.study",
    "save_table": "reports.tables",
    "to_pandas": "data.frames",
    "build_study": "formats.study.source",
    "read_study": "formats.study.source",
    "init": "api.preparation",
    "inspect": "api.inspection",
    "import_files": "api.transfer",
    "export": "api.transfer",
    "features": "api.transfer",
    "listen": "api.listening",
    "agreement": "api.agreement",
    "assess": "api.assessment",
    "recommend": "api.assessment",
    "contrast": "api.contrast",
    "sequences": "api.sequences",
    "validate": "api.validation",
    "evaluate": "api.collaboration",
    "train": "api.collaboration",
    "compare": "api.collaboration_comparison",
    "on_cluster": "learning.jobs.cluster",
    "load_model": "api.collaboration",
    "save_model": "learning.experiment",
    "OrdinalRater": "collaboration.models.estimators",
    "demo": "api.demonstration",
    "simulate_study": "collaboration.simulation",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"groupwork has no attribute {name!r}")
    return getattr(import_module(f"groupwork.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
