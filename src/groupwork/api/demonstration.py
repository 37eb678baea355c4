"""A simulated class, taken from ELAN files to a report by the ordinary path."""

from pathlib import Path

from groupwork.api.assessment import assess
from groupwork.api.collaboration import train
from groupwork.collaboration.simulation import simulate_study
from groupwork.data.selection import Selection
from groupwork.formats.output import write_new_files
from groupwork.formats.study.source import File, read_study
from groupwork.formats.study.writer import elan_files
from groupwork.learning.experiment import save_model


def demo(out: File = "groupwork-demo", seed: int = 0) -> Path:
    """Simulate a class, and take it from ELAN files to a fitted model and a report.

    Args:
        out: The folder for `study/`, the model `simulated.safetensors` and `report.html`.
        seed: The same seed gives the same class.

    Returns:
        The path of the report.

    Example:
        >>> groupwork.demo("demo")
    """
    folder = Path(out)
    write_new_files(folder / "study", elan_files(simulate_study(seed)))
    study = read_study(folder / "study")
    weighted = [name for name in study.layers if study.rubric.layers[name].weights]
    model = train(study, selection=Selection(weighted), seed=seed)
    save_model(model, folder / "simulated.safetensors")
    return assess(study, model).save_report(folder / "report.html")
