"""The one rule: groupwork replaces or deletes only what it wrote and nobody has changed since."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from groupwork import InputError
from groupwork.formats.output import (
    all_or_none,
    remove_earlier_results,
    table_bytes,
    updating,
    write_file,
    write_new_files,
    write_table,
)
from groupwork.formats.provenance import state_folder

RESULT = pl.DataFrame({"text": ["Fine"], "predicted": ["neutral"], "p_neutral": [0.9]})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_result_replaces_an_earlier_one_until_a_person_changes_it(tmp_path, suffix):
    path = write_table(RESULT.clear(), tmp_path / f"out{suffix}")
    assert write_table(RESULT, path).read_bytes() == table_bytes(RESULT, suffix)
    path.write_bytes(corrected := table_bytes(RESULT.with_columns(predicted=pl.lit("positive")), suffix))
    with pytest.raises(InputError, match=r"would be lost.*Choose another name"):
        write_table(RESULT, path)
    assert path.read_bytes() == corrected
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_from_elsewhere_may_be_written_only_with_what_it_holds(tmp_path):
    (path := tmp_path / "report.html").write_text("made elsewhere")
    with pytest.raises(InputError, match="would be lost"):
        write_file(path, "new")
    assert write_file(path, "made elsewhere").read_text() == "made elsewhere"


def test_results_may_be_moved_but_a_renamed_copy_is_the_users(tmp_path):
    write_file(tmp_path / "before/timeline-1.png", "one")
    folder = (tmp_path / "before").rename(tmp_path / "after")
    shutil.copy(folder / "timeline-1.png", folder / "timeline-2026.png")
    remove_earlier_results(folder.iterdir())
    assert [path.name for path in folder.iterdir()] == ["timeline-2026.png"]


def test_a_result_replaces_neither_a_study_nor_a_table_that_runs_add_to(tmp_path):
    write_new_files(tmp_path, {"events.csv": "the only copy"})
    with updating(tmp_path / "drafts.csv"):
        write_table(RESULT, tmp_path / "drafts.csv")
    for name in ("events.csv", "drafts.csv"):
        with pytest.raises(InputError, match="would be lost"):
            write_file(tmp_path / name, "new")


def test_the_record_holds_no_names(tmp_path):
    write_file(tmp_path / "Owls/Alma.csv", "Bertil")
    record = b"".join(path.name.encode() + path.read_bytes() for path in state_folder().iterdir()).lower()
    assert not [name for name in (b"owls", b"alma", b"bertil") if name in record]


def test_without_a_record_new_files_are_still_written(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUPWORK_STATE", str(write_file(tmp_path / "file", "in the way") / "state"))
    path = write_file(tmp_path / "out.html", "first")
    with pytest.raises(InputError, match="would be lost"):
        write_file(path, "second")


def test_modes_and_links_are_kept(tmp_path):
    path = write_file(tmp_path / "real/report.html", "old")
    path.chmod(0o640)
    (link := tmp_path / "report.html").symlink_to(path)
    write_file(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_runs_that_add_to_one_file_take_turns(tmp_path):
    path = write_file(tmp_path / "log", "")

    def add(letter):
        with all_or_none(), updating(path):
            held = path.read_text()
            time.sleep(0.02)
            write_file(path, held + letter)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, "abcd"))
    assert sorted(path.read_text()) == list("abcd")


def test_a_change_made_during_an_update_is_kept(tmp_path):
    def add(path):
        with updating(path):
            path.write_text("saved by a person meanwhile")
            write_file(path, "ours")

    with pytest.raises(InputError, match="changed while this command ran"):
        add(tmp_path / "log")


KILLED = """
import os, sys
from pathlib import Path
from groupwork.formats.output import write_new_files

os.fsync = lambda file: os._exit(9)
write_new_files(Path(sys.argv[1]), {"events.csv": "Alma"})
"""


def test_what_a_killed_run_leaves_is_visible_and_goes_with_the_next(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False)
    assert [path.name.partition("-")[0] for path in tmp_path.iterdir()] == ["unfinished"]
    (tmp_path / f".{'0a' * 16}.partial").write_text("Alma")
    write_new_files(tmp_path, {"events.csv": "Student 1"})
    assert [path.name for path in tmp_path.iterdir()] == ["events.csv"]


FULL_DISK = """
import resource, sys
from pathlib import Path
from groupwork.data.errors import InputError
from groupwork.formats.output import write_file, write_new_files

resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
long = "x" * 2 * 10**6
for write, *what in ((write_file, Path("old"), long), (write_new_files, Path(), {"a": "a", "b": long})):
    try:
        write(*what)
    except InputError as error:
        print(error)
"""


def test_a_full_disk_leaves_earlier_files_whole(tmp_path):
    write_file(tmp_path / "old", "whole")
    done = subprocess.run([sys.executable, "-c", FULL_DISK], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout.count(b"cannot be written") == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}


def test_several_outputs_are_replaced_all_or_none(tmp_path, monkeypatch):
    def write(text, *names):
        with all_or_none():
            for name in names:
                write_file(tmp_path / name, text)

    write("old", "a", "b")
    with pytest.raises(InputError, match="cannot be written"):
        write("new", "a", "b/c")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}

    def interrupt(partial, path):
        monkeypatch.undo()
        partial.replace(path)
        raise KeyboardInterrupt

    monkeypatch.setattr(type(tmp_path), "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write("new", "a", "b")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "new", "b": "new"}


def test_ctrl_c_leaves_earlier_files_whole(tmp_path, monkeypatch):
    write_file(tmp_path / "old", "whole")
    synced = []

    def interrupt(file):
        synced.append(file)
        if len(synced) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_new_files(tmp_path, {"a": "a", "b": "b"})
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "old", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "whole"}
