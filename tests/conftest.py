import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from groupwork.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and sample files."""
    folder = Path(os.environ.get("GROUPWORK_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        missing(f"The real data is not in {folder}; set GROUPWORK_SHARED.")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROUPWORK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GROUPWORK_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Runs the command line in this process: run("assess", study, "--json").json"""

    def invoke(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright runs an event loop in this thread, so it lives no longer than its module."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        missing("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page on which a script error fails the test."""
    context = browser.new_context()
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    context.close()
    assert not errors


@pytest.fixture(scope="session")
def study_of():
    """A one-task study from each student's roles by minute, as in Ann="C C OT . F"; a dot is unobserved."""
    import polars as pl

    from groupwork import build_study

    def build(rubric=None, layer="role", **students):
        rows = [
            ("g", "t", student, layer, code, minute * 60.0, minute * 60.0 + 60)
            for student, codes in students.items()
            for minute, code in enumerate(codes.split() if isinstance(codes, str) else codes)
            if code != "."
        ]
        columns = ["group", "task", "student", "layer", "code", "start_s", "end_s"]
        members = pl.DataFrame({"group": "g", "student": list(students)})
        return build_study(pl.DataFrame(rows, columns, orient="row"), members=members, rubric=rubric)

    return build


@pytest.fixture(scope="session")
def simulated_study():
    from groupwork.collaboration.simulation import simulate_study

    return simulate_study(groups=6)


@pytest.fixture(scope="session")
def role_model(simulated_study):
    """The default model, fitted on the simulated study's roles."""
    from groupwork import Selection, train

    return train(simulated_study, selection=Selection(["role"]))
