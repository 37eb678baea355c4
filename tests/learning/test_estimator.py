import subprocess
import sys

import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold

import groupwork
from groupwork.api.collaboration import experiment


def test_a_method_works_in_scikit_learns_own_tools(simulated_study):
    cases = experiment(simulated_study, selection=groupwork.Selection(["role"])).cases
    method = groupwork.OrdinalRater()
    assert isinstance(method, BaseEstimator)
    assert is_classifier(clone(method))
    with pytest.raises(NotFittedError):
        method.predict(cases.inputs)
    search = GridSearchCV(method, {"seed": [0, 1]}, cv=GroupKFold(2), error_score="raise")
    assert search.fit(cases.inputs, cases.names, groups=cases.units).best_score_ > 0.4


def test_commands_that_need_no_model_import_no_scikit_learn(tmp_path):
    study = tmp_path / "events.csv"
    rows = [f"g,t,{student},role,C,0,300,{coder}" for student in "AB" for coder in "xy"]
    study.write_text("\n".join(["group,task,student,layer,code,start_s,end_s,coder", *rows]))
    script = """
import sys
from groupwork.cli import main
for command in ("inspect", "agreement", "assess", "recommend"):
    try:
        main([command, sys.argv[1]])
    except SystemExit as stop:
        assert not stop.code
    assert "sklearn" not in sys.modules, command
"""
    done = subprocess.run([sys.executable, "-c", script, study], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
