import nbformat
from nbclient import NotebookClient

from groupwork import export


def test_contrast_and_sequences_show_themselves_in_a_real_notebook(chat_study, tmp_path):
    export(chat_study(lambda group, task: "new" if group % 2 else "<old>"), "xlsx", tmp_path / "study")
    cells = [
        "import groupwork",
        'groupwork.contrast("study", by="condition", measures=["share of ask"])',
        'groupwork.sequences("study")',
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    contrast, sequences = (cell.outputs[-1]["data"] for cell in notebook.cells[1:])
    assert "Groups are the unit" in contrast["text/plain"]
    assert "&lt;old&gt;" in contrast["text/html"]
    for shown, charts in ((contrast, 2), (sequences, 3)):
        assert "<table>" in shown["text/html"]
        assert shown["text/html"].count("data:image/svg+xml") == charts
