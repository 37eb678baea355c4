"""The analyses' messages name commands and options. In the app they name the Files page's controls."""

import re

_RUBRIC_EDITOR = "edit a copy of the rubric under Files, and choose it there"
_REWORDINGS = {
    r"leave them out with --ignore": "drop the file in again with their name in Speakers to leave out",
    r"Leave out fewer with --ignore": "Type fewer names in Speakers to leave out",
    r'Put a sample of it in the --voices folder.*?--ignore "Speaker 3"': "Check Speakers to leave out",
    r"choose one coder with --coder": "type one coder's name under More choices",
    r"Pick one with --modality": "Type one under More choices",
    r", or choose layers with --layer": "",
    r"Name the speech tiers with --tier\. | To choose other tiers, use --tier\.": "",
    r"name them with --student": "put the speaker's name before each line",
    r"`groupwork init(?: DIR FILE\.\.\.)?` drafts a rubric from your files": _RUBRIC_EDITOR,
    r"(?:To rate a transcript or a recording, use|To rate talk, run|For one, run) "
    r"(?:`|<code>)groupwork listen.*?\.": "To rate talk, add it to an activity under Microphones.",
    r", or rate some tasks yourself and run `groupwork train`": " in a copy of the rubric under Files",
    r" (?:Or r|R)ate some tasks yourself and run `groupwork train`\.": "",
    r": fit a model with `groupwork train`, and pass it with --model": ", which this report shows",
}


def in_page_words(text: str) -> str:
    """A message or report, with its advice on commands turned into advice on the page."""
    for pattern, words in _REWORDINGS.items():
        text = re.sub(pattern, words, text)
    return text
