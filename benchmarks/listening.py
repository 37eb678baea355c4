"""How well `listen` understands talk.

python benchmarks/listening.py [off_topic] [hostile] [calm] [scripted] [spoken] [commands]

With GROUPWORK_PART=tuning, the parts run on the data that thresholds were chosen on.
"""

import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import listening_corpora as corpora
import mixed_meeting
import numpy as np
import polars as pl
from measure import run_parts, show, ten_times
from sklearn.metrics import roc_auc_score

import groupwork
from groupwork.recording.audio import RATE, read_audio
from groupwork.talk.listening.hostility import hostile_probabilities
from groupwork.talk.listening.text import embed, plain_words

PART = os.environ.get("GROUPWORK_PART", "scoring")


def listen_to_table(table, **options):
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder) / "talk.csv")
        return groupwork.listen(path, **options)


def auc_with_interval(truth, scores, units):
    """The AUC, and its 95% bootstrap interval over `units`."""
    truth, scores, units = map(np.asarray, (truth, scores, units))
    rows, random = [np.flatnonzero(units == unit) for unit in np.unique(units)], np.random.default_rng(0)
    draws = (
        np.concatenate([rows[i] for i in random.integers(len(rows), size=len(rows))]) for _ in range(500)
    )
    low, high = np.quantile([roc_auc_score(truth[d], scores[d]) for d in draws], [0.025, 0.975])
    return f"{roc_auc_score(truth, scores):.3f} ({low:.2f} to {high:.2f})"


def off_topic():
    """imapbook's messages, which nothing was fitted on. AUC."""
    table = corpora.imapbook(PART).with_columns(start_s=5.0 * pl.int_range(pl.len()).over("group", "task"))
    table = table.with_columns(end_s=pl.col("start_s") + 1)
    columns = ["group", "task", "speaker", "start_s", "end_s", "text"]
    for title, given in (("Told the question", [*columns, "topic"]), ("Not told", columns)):
        found = (
            listen_to_table(table.select(given))
            .utterances()
            .select("group", "task", "start_s", "p_off_topic")
        )
        scored = table.join(found, on=["group", "task", "start_s"], how="left")
        show(
            title,
            auc_with_interval(~scored["on_topic"], scored["p_off_topic"].fill_null(0.5), scored["group"]),
        )
    show(
        "Control: shortness",
        auc_with_interval(~table["on_topic"], -table["text"].str.len_chars().cast(int), table["group"]),
    )


def hostile():
    """convabuse's held-out messages, and imapbook's cursing. AUC."""
    messages, chat = corpora.convabuse("dev"), corpora.imapbook(PART)
    for title, table, label in (("convabuse", messages, "abusive"), ("imapbook, cursing", chat, "cursing")):
        texts = [plain_words(text) for text in table["text"]]
        show(
            title,
            auc_with_interval(table[label], hostile_probabilities(texts, embed(texts)), range(len(texts))),
        )


def calm():
    """Groups that are calm and at work, from their true transcripts."""
    for name, ignore in (("justhink", ["robot", "experimenter"]), ("ami", [])):
        table = getattr(corpora, name)(PART).select("group", "task", "speaker", "start_s", "end_s", "text")
        ignore = [speaker for speaker in ignore if speaker in table["speaker"]]
        for told, topic in (("told the task", corpora.TOPICS[name]), ("not told", None)):
            tasks = listen_to_table(table, topic=topic, ignore=ignore).tasks
            hours = sum(task.discussion.duration_s for task in tasks) / 3600
            moments = Counter(moment.kind for task in tasks for moment in task.moments)
            show(
                f"{name}, {told}: {len(tasks)} tasks, {hours:.1f} hours",
                dict(Counter(t.quality for t in tasks)),
            )
            show("  moments", dict(moments))


def transcript_of(group):
    """A scripted group's turns at 160 words a minute, with pauses between them."""
    rows, clock, pause_s = [], 1.0, 20 if group["kind"] == "quiet" else 2
    for speaker, text in group["turns"]:
        rows.append((group["name"], speaker, clock, end := clock + 0.4 + len(text.split()) / 2.7, text))
        clock = end + pause_s
    return pl.DataFrame(rows, ["group", "speaker", "start_s", "end_s", "text"], orient="row")


def scripted():
    """Model-written groups from their transcripts. They show sense, and not accuracy."""
    for group in corpora.scripted_groups():
        if group["tuning"] == (PART == "tuning"):
            tasks = [listen_to_table(transcript_of(group), topic=t).tasks[0] for t in (group["topic"], None)]
            found = (f"{t.quality or t.unrated[:30]} {sorted({m.kind for m in t.moments})}" for t in tasks)
            show(f"{group['kind']}, {group['name']}: told the task | not told", " | ".join(found))


def speak(group, seed=0):
    """A scripted group in flite's voices, as a table microphone would hear it, and its true transcript."""
    voices = dict(
        zip(dict.fromkeys(who for who, _ in group["turns"]), ["slt", "rms", "awb", "kal16"], strict=False)
    )
    clips, rows, clock, pause_s = [], [], 1.0, 20 if group["kind"] == "quiet" else 1.2
    with tempfile.TemporaryDirectory() as folder:
        for who, text in group["turns"]:
            subprocess.run(
                ["flite", "-voice", voices[who], "-t", text, "-o", f"{folder}/turn.wav"], check=True
            )
            clips.append((who, clock, samples := read_audio(Path(folder) / "turn.wav")))
            rows.append((group["name"], who, clock, end := clock + len(samples) / RATE, text))
            clock = end + pause_s
    transcript = pl.DataFrame(rows, ["group", "speaker", "start_s", "end_s", "text"], orient="row")
    return mixed_meeting.record(clips, clock, seed), transcript


def spoken():
    """The rating from sound against the rating from the true transcript, with every default."""
    steps = []
    for seed, group in enumerate(corpora.scripted_groups()):
        if group["tuning"] == (PART == "tuning"):
            samples, transcript = speak(group, seed)
            with tempfile.TemporaryDirectory() as folder:
                sound = mixed_meeting.save_wav(Path(folder) / "group.wav", samples)
                heard = groupwork.listen(sound, topic=group["topic"]).tasks[0]
            read = listen_to_table(transcript, topic=group["topic"]).tasks[0]
            if heard.rating and read.rating:
                steps.append(abs(heard.rating.level - read.rating.level))
            else:  # A rating on one side only is a miss.
                steps.append(np.inf if heard.rating or read.rating else 0)
            voices = f"{len(heard.speakers)} of {len(read.speakers)} voices"
            show(
                f"{group['kind']}, {group['name']}",
                f"{heard.quality or heard.unrated} | {read.quality} | {voices}",
            )
    show(
        "The same, and within one step", f"{steps.count(0)} and {sum(s <= 1 for s in steps)} of {len(steps)}"
    )


def commands():
    """`groupwork listen` on a class's transcripts, and on ten times as many: seconds, growth and memory."""

    def command_lines(folder, size):
        table = corpora.ami("scoring").with_columns(group=pl.concat_str("group", "task"))
        groups = table["group"].unique(maintain_order=True)[: 3 * size].to_list()
        table.filter(pl.col("group").is_in(groups)).select(
            "group", "speaker", "start_s", "end_s", "text"
        ).write_csv(folder / "talk.csv")
        yield (
            "3 and 30 meetings",
            ["listen", folder / "talk.csv", "--report", folder / "r.html", "--out", folder / "study"],
        )

    os.environ["GROUPWORK_CACHE"] = "off"
    ten_times(command_lines)


if __name__ == "__main__":
    run_parts(off_topic, hostile, calm, scripted, spoken, commands)
