"""One group's talk in one task: who took part, its moments and roles, or why it cannot be rated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

import polars as pl

from groupwork.data.study import TASK
from groupwork.data.transcript import UNKNOWN_SPEAKER, Transcript
from groupwork.talk.listening import moments as find
from groupwork.talk.listening.moments import Moment
from groupwork.talk.listening.roles import Role, RoleScheme, roles_by_step, talking_steps, time_steps
from groupwork.talk.listening.utterances import Utterance, as_utterances, judge_utterances, unjudged
from groupwork.talk.participation import turns
from groupwork.talk.participation.summary import MOST_UNNAMED, Participation

# A rating needs this many words in all, and talk in this share of the task's minutes.
FEWEST_WORDS, FEWEST_TALKING_STEPS = 60, 0.2
# It also needs words to have been found in this share of the speech.
LEAST_UNDERSTOOD = 0.5

TOO_QUIET = "Too quiet to rate: the group hardly talked. They may have been reading, writing or building."
ONE_VOICE = "Not rated: only one voice was heard."
VOICES_UNCLEAR = "Not rated: it is not clear who said what, so the group is described and no student is."
NOT_ENGLISH = "Not rated: the talk is not in English, so only the shares of talk are given."
NO_WORDS = "Not rated: there are no words to go by, so only the shares of talk are given."
WORDS_UNCLEAR = "Not rated: too few of the words could be made out. Put the microphone nearer to the group."


@dataclass(frozen=True, eq=False, repr=False)
class Discussion:
    """What was heard of one task. Where `unrated` gives a reason, there are no `roles`.

    `participation` is None if nothing was heard, or if it is not clear who said what. `heard_s` is
    given where only part of the task was heard.
    """

    group: str
    task: str
    duration_s: float
    topic: str | None = None
    recording: Path | None = None
    utterances: Sequence[Utterance] = ()
    participation: Participation | None = None
    moments: Sequence[Moment] = ()
    roles: Sequence[Role] = ()
    unrated: str | None = None
    heard_s: float = inf

    def of_kind(self, kind: find.Kind) -> list[Moment]:
        return [moment for moment in self.moments if moment.kind == kind]

    @property
    def calm(self) -> bool:
        """Whether there is no hostile moment, and hardly a suspect utterance. Only such talk is praised."""
        chances = [u.p_hostile or 0 for u in self.utterances if u.has_content]
        suspect = sum(chance >= find.HOSTILE_SUSPECT for chance in chances)
        return not self.of_kind("hostile") and suspect <= len(chances) / 6

    def without_words(self) -> "Discussion":
        """The discussion with no text, topic or recording, for a pseudonymised result."""

        def wordless(utterances: Sequence[Utterance]) -> list[Utterance]:
            return [replace(utterance, text=None) for utterance in utterances]

        moments = [
            replace(m, utterances=wordless(m.utterances), quoted=wordless(m.quoted)) for m in self.moments
        ]
        return replace(
            self, topic=None, recording=None, utterances=wordless(self.utterances), moments=moments
        )

    @property
    def on_task(self) -> list[Utterance]:
        """The utterances with words that are part of no hostile or off-topic moment."""
        astray = {u for kind in ("hostile", "off_topic") for m in self.of_kind(kind) for u in m.utterances}
        return [u for u in self.utterances if u.code and u not in astray]


def read_discussions(
    transcript: Transcript, topic: str | None, scheme: RoleScheme
) -> tuple[list[Discussion], pl.DataFrame]:
    """Each task's discussion, and the table of all utterances with their judgements.

    `topic` is every task's assignment. Without it, the transcript's own is used.
    """
    transcript = _without_doubtful_speakers(transcript)
    audio = transcript.audio.rows_by_key(TASK, named=True, unique=True)
    by_task = transcript.utterances.partition_by(TASK, as_dict=True, maintain_order=True)
    topics = {key: topic or transcript.topic(*key) for key in by_task}
    foreign = [
        key for key, own in by_task.items() if not _in_english(own, audio.get(key, {}).get("language"))
    ]
    is_foreign = (
        pl.struct(TASK).is_in([dict(zip(TASK, key, strict=True)) for key in foreign])
        if foreign
        else pl.lit(False)
    )
    judged = pl.concat(
        [
            judge_utterances(transcript.utterances.filter(~is_foreign), topics),
            unjudged(transcript.utterances.filter(is_foreign)),
        ]
    )
    judged_by_task = judged.partition_by(TASK, as_dict=True)
    participation = {(p.group, p.task): p for p in turns.participation(transcript)} if by_task else {}

    discussions = []
    for key in dict.fromkeys([*by_task, *audio]):
        sound = audio.get(key, {})
        utterances = as_utterances(judged_by_task[key]) if key in by_task else []
        duration_s = max([sound.get("duration_s") or 0.001, *(u.end_s for u in utterances)])
        recording = Path(sound["path"]) if sound.get("path") else None
        heard = Discussion(
            key[0], key[1], duration_s, topics.get(key), recording, utterances, participation.get(key)
        )
        if not utterances:
            discussions.append(
                replace(heard, unrated=sound.get("problem") or "Not rated: no student was heard.")
            )
        else:
            discussions.append(interpret(heard, scheme, english=key not in foreign))
    return discussions, judged


def interpret(discussion: Discussion, scheme: RoleScheme, english: bool = True) -> Discussion:
    """Add the moments, and either the roles or the reason why there can be none."""
    participation, utterances = discussion.participation, discussion.utterances
    if participation and participation.unnamed_share >= MOST_UNNAMED:
        participation = None
    hostile = find.hostile_moments(utterances)
    moments = [*hostile, *find.off_topic_moments(utterances, hostile)]
    discussion = replace(discussion, participation=participation, moments=moments)
    unrated = _why_unrated(discussion, scheme, english)
    # With one voice or hardly any talk, the others may simply not have been picked up.
    if participation and unrated not in (TOO_QUIET, ONE_VOICE):
        moments += find.participation_moments(utterances, participation)
    # Only a group that mostly talked together about the task is given an example to praise.
    together = not any(moment.kind == "dominant" for moment in moments) and unrated != TOO_QUIET
    if (
        together
        and discussion.calm
        and 3 * len(discussion.on_task) > 2 * sum(bool(u.words) for u in utterances)
    ):
        moments += find.exchange_moments(discussion.on_task)
    roles: list[Role] = []
    if participation and not unrated:
        # The silence of a student whose own microphone was off is no evidence of anything.
        students = [speaker.student for speaker in participation.speakers if not speaker.partly_recorded]
        counted = [m for m in moments if m.kind != "hostile" or not find.may_be_acted(discussion.topic)]
        roles = roles_by_step(utterances, counted, students, discussion.duration_s, scheme)
    return replace(discussion, moments=moments, roles=roles, unrated=unrated)


def _why_unrated(discussion: Discussion, scheme: RoleScheme, english: bool) -> str | None:
    utterances, duration_s = discussion.utterances, discussion.duration_s
    if discussion.participation and len({u.student for u in utterances} - {UNKNOWN_SPEAKER}) < 2:
        return ONE_VOICE
    if not any(utterance.words for utterance in utterances):
        return NO_WORDS
    if not english:
        return NOT_ENGLISH
    talking = list(talking_steps(utterances, duration_s, scheme.step_s))
    # A transcript's clock may have started long before the task did.
    since_first_word = [
        step for step in time_steps(duration_s, scheme.step_s) if step[1] > utterances[0].start_s
    ]
    words = sum(words for _, _, spoken in talking for _, words in spoken)
    steps_heard = min(len(since_first_word), discussion.heard_s / scheme.step_s)
    if words < FEWEST_WORDS or len(talking) < FEWEST_TALKING_STEPS * steps_heard:
        return TOO_QUIET
    seconds = [(u.end_s - u.start_s) * u.transcribed for u in utterances]
    if sum(s for s, u in zip(seconds, utterances, strict=True) if u.words) < LEAST_UNDERSTOOD * sum(seconds):
        return WORDS_UNCLEAR
    return None if discussion.participation else VOICES_UNCLEAR


def _without_doubtful_speakers(transcript: Transcript) -> Transcript:
    """The transcript with no speaker named in a task whose voices could not be told apart."""
    doubtful = transcript.audio.filter(~pl.col("voices_distinct")).select(
        *TASK, nobody=pl.lit(UNKNOWN_SPEAKER)
    )
    utterances = transcript.utterances.join(doubtful, on=TASK, how="left", maintain_order="left")
    utterances = utterances.with_columns(student=pl.coalesce("nobody", "student")).drop("nobody")
    return replace(transcript, utterances=utterances)


def _in_english(utterances: pl.DataFrame, language: str | None) -> bool:
    """Whether every speaker's words read as English, and no recording was heard as another language."""
    from groupwork.talk.coding.ready import is_english

    by_speaker = utterances.group_by("student").agg(pl.col("text").drop_nulls())["text"].to_list()
    talkative = [texts for texts in by_speaker if sum(map(len, texts)) > 400]
    everything = utterances["text"].drop_nulls().to_list()
    return language in (None, "en") and all(map(is_english, [everything, *talkative]))
