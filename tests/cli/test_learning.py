import pytest


@pytest.mark.parametrize("command", [["evaluate"], ["train", "study"]])
def test_a_missing_argument_is_named(run, command):
    """With a current click, typer before 0.18 passes None instead."""
    done = run(*command)
    assert (done.code, "Missing" in done.err) == (2, True)
