# The names that __init__.py imports on first use, for editors and type checkers.

from groupwork.api.agreement import agreement as agreement
from groupwork.api.assessment import assess as assess
from groupwork.api.assessment import recommend as recommend
from groupwork.api.collaboration import evaluate as evaluate
from groupwork.api.collaboration import load_model as load_model
from groupwork.api.collaboration import train as train
from groupwork.api.collaboration_comparison import compare as compare
from groupwork.api.demonstration import demo as demo
from groupwork.api.inspection import inspect as inspect
from groupwork.api.preparation import init as init
from groupwork.api.transfer import export as export
from groupwork.api.transfer import features as features
from groupwork.api.transfer import import_files as import_files
from groupwork.collaboration.models.estimators import OrdinalRater as OrdinalRater
from groupwork.collaboration.simulation import simulate_study as simulate_study
from groupwork.data.errors import InputError as InputError
from groupwork.data.frames import to_pandas as to_pandas
from groupwork.data.rubric import Rubric as Rubric
from groupwork.data.rubric import builtin_rubric as builtin_rubric
from groupwork.data.selection import Selection as Selection
from groupwork.data.study import Study as Study
from groupwork.formats.study.source import build_study as build_study
from groupwork.formats.study.source import read_study as read_study
from groupwork.learning.experiment import save_model as save_model
from groupwork.learning.jobs.cluster import on_cluster as on_cluster
from groupwork.reports.tables import save_table as save_table
