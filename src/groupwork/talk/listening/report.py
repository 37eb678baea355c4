"""The page for `listen`: for each group the rating and one thing to say, then the evidence to hear."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from groupwork.data.errors import InputError
from groupwork.data.rubric import Layer
from groupwork.data.words import count, listing
from groupwork.recording.excerpts import MEDIA_TYPE, mp3_excerpts, sample_spans
from groupwork.recording.turns import is_placeholder
from groupwork.reports.page import render
from groupwork.reports.timelines import swatches, ticks
from groupwork.talk.listening.moments import Kind, Moment
from groupwork.talk.listening.roles import Role
from groupwork.talk.listening.task import ListenedTask

MOST_OF_A_KIND = 4
LONGEST_CLIP_S, LEAD_IN_S = 25.0, 0.4
HEADINGS: dict[Kind, str] = {
    "hostile": "May have been unkind",
    "off_topic": "May have been off the topic",
    "dominant": "One voice led",
    "left_out": "May be left out",
    "reasoning": "A reason worth praising",
    "exchange": "One answers another",
}
Span = tuple[float, float]


@dataclass(frozen=True)
class Section:
    """What the page shows of one task. A clip is a data URL, or None where there is no sound to play."""

    task: ListenedTask
    title: str
    moments: list[tuple[Moment, str | None]]
    unnamed_voices: list[tuple[str, str | None]]
    roles: dict[str, list[Role]]
    notes: list[str]


def listening_page(
    tasks: Sequence[ListenedTask], roles: Layer, cautions: Sequence[str], notes: Sequence[str]
) -> str:
    """The report on the tasks, in the order given. `roles` is the rubric's layer of roles."""
    several_tasks = len({task.group for task in tasks}) < len(tasks)
    sections = [
        _section(task, f"{task.group}, task {task.task}" if several_tasks else task.group) for task in tasks
    ]
    return render(
        "talk/templates/listening.html",
        cautions=cautions,
        notes=notes,
        doubtful={name for name, code in roles.codes.items() if {"hostile", "off_topic"} & set(code.talk)},
        sections=sections,
        swatches={swatch.name: swatch for swatch in swatches(roles)},
        headings=HEADINGS,
        ticks=ticks,
        lead=_class_headline(sections),
        has_sound=any(
            clip for section in sections for _, clip in (*section.moments, *section.unnamed_voices)
        ),
    )


def _class_headline(sections: list[Section]) -> str:
    if first := [section.title for section in sections if section.task.needs_help]:
        return f"Start with {listing(first[:3])}."
    rated = sum(section.task.rating is not None for section in sections)
    return f"No group stands out, of the {count(rated, 'group')} that could be rated. Trouble can go unheard."


def _section(task: ListenedTask, title: str) -> Section:
    moments, notes = [], []
    for kind, heading in HEADINGS.items():
        alike = task.discussion.of_kind(kind)
        longest = sorted(alike, key=lambda moment: -len(moment.utterances))[:MOST_OF_A_KIND]
        moments += sorted(longest, key=lambda moment: moment.start_s)
        if len(alike) > MOST_OF_A_KIND:
            notes.append(
                f'Of {len(alike)} moments marked "{heading}", the {MOST_OF_A_KIND} longest are shown.'
            )
    samples = sample_spans((u.student, u.start_s, u.end_s) for u in task.discussion.utterances)
    voices = {s.student: samples[s.student] for s in task.speakers if is_placeholder(s.student) and s.spans}
    spans = [*map(_quoted_span, moments), *voices.values()]
    try:
        clips = _clips(task, spans)
    except InputError as error:
        clips = [None] * len(spans)
        notes.append(f"The moments cannot be played. {error}")
    return Section(
        task,
        title,
        list(zip(moments, clips, strict=False)),
        list(zip(voices, clips[len(moments) :], strict=True)),
        {student: _joined(list(own)) for student, own in groupby(task.roles, lambda role: role.student)},
        notes,
    )


def _quoted_span(moment: Moment) -> Span | None:
    if not moment.quoted:
        return None
    start_s = max(moment.quoted[0].start_s - LEAD_IN_S, 0)
    return start_s, min(max(u.end_s for u in moment.quoted) + LEAD_IN_S, start_s + LONGEST_CLIP_S)


def _clips(task: ListenedTask, spans: list[Span | None]) -> list[str | None]:
    wanted = [span for span in spans if span]
    if task.discussion.recording is None or not wanted:
        return [None] * len(spans)
    clips = dict(zip(wanted, mp3_excerpts(task.discussion.recording, wanted), strict=True))
    return [f"data:{MEDIA_TYPE};base64,{b64encode(clips[span]).decode()}" if span else None for span in spans]


def _joined(roles: list[Role]) -> list[Role]:
    """One student's roles, with those that are the same and follow each other as one."""
    joined = roles[:1]
    for role in roles[1:]:
        if (role.role, role.start_s) == (joined[-1].role, joined[-1].end_s):
            role = Role(role.student, joined.pop().start_s, role.end_s, role.role)
        joined.append(role)
    return joined
