"""From the labels in a transcript to its students, so that nobody is counted twice or invented."""

import re
from collections import Counter
from collections.abc import Collection

import polars as pl

from groupwork.data.errors import Faults
from groupwork.data.similar_names import spelling_variants
from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.data.words import listing, normalise_name

_NOBODY = re.compile(
    r"[-?\u2013\u2014 ]+|s\?|[(\[]?(all|both|everyone|everybody|several|many|multiple|(whole )?(group|class)"
    r"|students|unknown|unidentified|unclear|inaudible|someone|n/a)( (speaker|student|voice)s?)?[)\]?]?"
)
_SEVERAL = re.compile(r" ?[&+/,] ?| and ")
# A name followed by a colon, pronouns, or an aside such as "(to Ben)" or "(laughing)".
_WITH_REMARK = re.compile(
    r"(.+?) ?(?::|\((?:[A-Za-z]+(?:/[A-Za-z]+)+|to [^()]+|[a-z]+(?:ing|ly|s)|cont\S*)\))"
)
_NAME_WORD = re.compile(r"(?!and$)[^\W\d_]+(?:['-][^\W\d_]+)*\.?")
_MAX_NAME_WORDS = 4


def with_students(rows: pl.DataFrame, name: str) -> tuple[pl.DataFrame, list[str]]:
    """Replace each label in the column `student` with the student that it stands for, group by group.

    Returns the rows, and notes on names that were joined. Raises InputError where only the user can tell
    whether two names are one student. `name` is the file's, for messages.
    """
    students: dict[tuple[str, str], str] = {}
    notes, faults = [], Faults()
    for (group,), own in rows.drop_nulls("student").partition_by("group", as_dict=True).items():
        meant = students_meant(own["student"].unique(maintain_order=True).to_list())
        known = [student for student in dict.fromkeys(meant.values()) if student != UNKNOWN_SPEAKER]
        faults.extend(
            f'{name}: "{one}" and "{other}" seem to be one speaker. Use one spelling, or add their surnames.'
            for one, other in spelling_variants(known)
        )
        for short, longer in _longer_names(known).items():
            spoken = own.select("task", pl.col("student").replace(meant))
            if len(longer) > 1 or _take_turns(spoken, short, longer[0]):
                others = listing(f'"{other}"' for other in longer).replace('" and "', '" or "')
                faults.append(
                    f'{name}: is "{short}" the same student as {others}? If so, use one name for both. '
                    f'If not, add a surname to "{short}".'
                )
                continue
            meant = {label: longer[0] if student == short else student for label, student in meant.items()}
            notes.append(
                f'{name}: "{short}" was taken to be "{longer[0]}", since one name takes over from the other. '
                f'If they are two students, add a surname to "{short}".'
            )
        students |= {(group, label): student for label, student in meant.items()}
    faults.raise_any()
    column = [students.get(key) for key in rows.select("group", "student").iter_rows()]
    return rows.with_columns(student=pl.Series(column, dtype=pl.String)), notes


def students_meant(labels: Collection[str]) -> dict[str, str]:
    """The student that each of a group's labels stands for: "Ana (to Ben)" is "Ana" if that name occurs too.

    "All", "?" and "Ana & Ben" become the unknown speaker. As students, they would seem to be left out.
    """
    known = {normalise_name(label): label for label in labels}
    remarked = {label: found for label in labels if (found := _WITH_REMARK.fullmatch(label))}
    # "Sam (he/him)" and "Sam (she/her)" are two students, and "Sam" could be either.
    pronouns = Counter(normalise_name(found[1]) for label, found in remarked.items() if "/" in label)

    def student(label: str) -> str:
        parts = _SEVERAL.split(key := normalise_name(label))
        if not key or _NOBODY.fullmatch(key) or (len(parts) > 1 and set(parts) <= known.keys()):
            return UNKNOWN_SPEAKER
        if key.endswith(("?", "(?)")) and key.rstrip("(?) ") in known:
            return UNKNOWN_SPEAKER
        name = normalise_name(remarked[label][1]) if label in remarked else key
        return known.get(name, label) if pronouns[name] < 2 else label

    return {label: student(label) for label in labels}


def _longer_names(students: list[str]) -> dict[str, list[str]]:
    """For each name that begins others, such as "Ben", those others, such as "Ben Stone".

    "Student A" and "Student 2" are labels, and so no longer forms of "Student".
    """
    spelling, longer = {normalise_name(student): student for student in students}, dict[str, list[str]]()
    for key, student in spelling.items():
        words = key.split()
        if len(words) <= _MAX_NAME_WORDS and all(map(_NAME_WORD.fullmatch, words)) and len(words[-1]) > 1:
            for start in (" ".join(words[:n]) for n in range(1, len(words))):
                if start in spelling:
                    longer.setdefault(spelling[start], []).append(student)
    return longer


def _take_turns(rows: pl.DataFrame, one: str, other: str) -> bool:
    """Whether the two names alternate in some task, which they would not after a renaming."""
    runs = (
        rows.filter(pl.col("student").is_in([one, other]))
        .group_by("task")
        .agg(pl.col("student").rle_id().max())
    )
    return bool((runs["student"] > 1).any())
