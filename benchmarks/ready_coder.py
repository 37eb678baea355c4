"""Fits the ready coder on three open corpora and model-written examples, and writes the weights that ship.

python benchmarks/ready_coder.py
"""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from measure import SHARED

from groupwork import read_study
from groupwork.data.study import TASK
from groupwork.data.transcript import SPAN, study_transcript
from groupwork.learning.model_file import model_bytes
from groupwork.talk.coding import ready
from groupwork.talk.coding.features import in_context
from groupwork.talk.coding.phrases import match_phrases

CORPORA = ("delidata", "multicat", "ami")
CREDIT = (
    "Fitted on DeliData (Karadzhov, Stafford and Vlachos, 2023; Apache-2.0), MultiCAT (Pyarelal et al., "
    "2025; CC BY 4.0) and the AMI Meeting Corpus (Carletta et al., 2005; CC BY 4.0), with their annotators' "
    "codes mapped to five, and on model-written examples."
)
# No corpus has a code for steering as a whole. These acts come nearest.
STEERING_ACTS = ["move:Probing-Moderation", "act:co", "Elicit-Offer-Or-Suggestion"]
SAMPLES = 80_000
WRITTEN_WEIGHT = 0.25  # of a corpus's weight
CODE_WEIGHTS = {"Contribute": 1, "Ask": 1.6, "Agree": 1.6, "Disagree": 6.5, "Steer": 2.2, "Other": 1.5}


def from_delidata(codes):
    if any(code.startswith("move:Probing-") for code in codes):
        return "Ask"
    named = {"move:NPD-Disagree": "Disagree", "move:NPD-Agree": "Agree", "move:None": "Other"}
    return next((name for code, name in named.items() if code in codes), "Contribute")


def from_multicat(codes):
    acts = {code.removeprefix("act:") for code in codes if code.startswith("act:")}
    if any(code.startswith("form:q") for code in codes):
        return "Ask"
    if acts & {"ar", "arp", "nd", "ng"}:
        return "Disagree"
    if acts & {"aa", "aap", "na", "b"} or "form:b" in codes:
        return "Agree"
    return (
        "Other" if "form:s" not in codes or acts & {"z", "ft", "fa", "fe", "fw", "t1", "j"} else "Contribute"
    )


def from_ami(codes):
    act, reply = codes
    if act.startswith("Elicit"):
        return "Ask"
    if reply == "Objection":
        return "Disagree"
    if act == "Backchannel" or (reply == "Support" and act in ("Assess", "Comment-About-Understanding")):
        return "Agree"
    return "Contribute" if act in ("Inform", "Suggest", "Assess", "Offer") else "Other"


@cache
def corpus(name):
    """A corpus's utterances in order, with its annotators' `codes` and the ready `code` that they map to."""
    if name == "ami":
        rows = pl.read_parquet(SHARED / "data" / "talk" / "ami" / "utterances.parquet")
        rows = rows.sort(*TASK, "start_s", maintain_order=True).rename({"speaker": "student"})
        rows = rows.select(*SPAN, "text", codes=pl.concat_list("act", "reply"))
    else:
        study = read_study(SHARED / "data" / "studies" / name)
        codes = study.events.group_by(SPAN).agg(codes=pl.col("layer") + ":" + pl.col("code"))
        rows = study_transcript(study).utterances.drop_nulls("text").join(codes, SPAN, maintain_order="left")
    mapping = {"delidata": from_delidata, "multicat": from_multicat, "ami": from_ami}[name]
    return rows.with_columns(code=pl.Series(map(mapping, rows["codes"].to_list())), steers=has(STEERING_ACTS))


def has(codes):
    return pl.col("codes").list.eval(pl.element().is_in(codes)).list.any()


def written_examples():
    """The model-written examples in random order, so that their neighbours teach nothing."""
    examples = tomllib.loads(Path(__file__).with_name("classroom_talk.toml").read_text(encoding="utf-8"))
    rows = [(code, line) for code, lines in examples.items() for line in lines.splitlines()]
    table = pl.DataFrame(rows, ["code", "text"], orient="row").sample(fraction=1, shuffle=True, seed=0)
    return table.with_columns(group=pl.lit(""), task=pl.lit(""), student=pl.int_range(pl.len()) * 2 // 3)


def for_learning(rows):
    """Mark as not `used` the rows whose words do not show the ready code that their corpus gives.

    A steering act that invites or addresses the group is relabelled Steer. Scores never see these changes.
    """
    found = match_phrases(rows["text"].to_list())
    words, code = found["content"].list.len(), pl.col("code")
    to_group = found["invitation"] | found["the whole group"]
    objects = found.select(pl.any_horizontal("no or not after markers", "objection", "but", "that is not"))
    unclear = (
        pl.col("steers")
        | found["invitation"]
        | found["procedure"] & (found["lets"] | to_group | found["imperative"])
        | has(["form:x", "act:z", "act:t1"])
        | (code == "Other") & (words > 3) & ~found["courtesy"]
        | (code == "Agree") & (words > 7)
        | (code == "Disagree") & ~objects.to_series()
        | has(["move:None"]) & (words <= 1) & (found["yes"] | found["okay"])
    )
    steers = pl.col("steers") & to_group
    return rows.with_columns(
        used=steers | ~unclear, code=pl.when(steers).then(pl.lit("Steer")).otherwise(code)
    )


def joined_segments(rows):
    """Join up to three of AMI's one-act segments in a row, as an ordinary transcript has them."""
    pause = pl.col("start_s") - pl.col("end_s").shift().over(*TASK, "student")
    runs = rows.sort(*TASK, "student", "start_s").with_columns(run=(pause.fill_null(9) > 0.5).cum_sum())
    runs = runs.group_by("run", part=pl.int_range(pl.len()).over("run") // 3, maintain_order=True)
    first, text = pl.col(*TASK, "student", "start_s").first(), pl.col("text").str.join(" ")
    rows = runs.agg(first, text, used=pl.all("used") & (pl.len() > 1), codes="code")
    rows = rows.sort(*TASK, "start_s", maintain_order=True)
    # "Yes, and" with a whole idea after it is a contribution.
    long = match_phrases(rows["text"].to_list())["content"].list.len() > 7
    order = [(c, has([c])) for c in ("Steer", "Ask", "Disagree")] + [
        ("Contribute", has(["Contribute"]) & long)
    ]
    order += [(c, has([c])) for c in ("Agree", "Contribute")]
    code = pl.coalesce(*(pl.when(applies).then(pl.lit(c)) for c, applies in order), pl.lit("Other"))
    return rows.with_columns(code=code)


def without_punctuation(rows):
    return rows.with_columns(pl.col("text").str.replace_all(r"[?.,!;|]", "").str.to_lowercase())


def misheard(rows, rng, share=1 / 3):
    """Simulated recognition errors in that share of the words: 60% replaced, 30% dropped, 10% added to."""
    words = rows.select(pl.col("text").str.split(" ")).with_row_index().explode("text")
    text, draw = pl.col("text"), pl.Series(rng.random(len(words)) / share)
    other = words["text"].str.strip_chars("?.,!").gather(rng.permutation(len(words)))
    wrong = (
        pl.when(draw < 0.6).then(other).when(draw < 0.9).then(None).when(draw < 1).then(text + " " + other)
    )
    heard = words.with_columns(text=wrong.otherwise(text)).group_by("index", maintain_order=True)
    return rows.with_columns(heard.agg(text.str.join(" "))["text"])


def fit(corpora, written=None, seed=0):
    """The ready coder, from a sample in which each corpus weighs the same and rare codes are favoured."""
    rng, inputs, labels, weights = np.random.default_rng(seed), [], [], []
    written = written_examples() if written is None else written
    sources = [(written.with_columns(used=True), WRITTEN_WEIGHT)]
    sources += [(for_learning(rows), 1) for rows in corpora.values()]
    if "ami" in corpora:
        sources.append((joined_segments(for_learning(corpora["ami"])), 0.5))
    for rows, weight in sources:
        used = rows["used"].to_numpy()
        by_code = np.array([CODE_WEIGHTS[code] for code in rows["code"]])
        for copy, share in ((rows, 0.5), (without_punctuation(rows), 0.35), (misheard(rows, rng), 0.15)):
            inputs.append(in_context(copy))
            labels.append(rows["code"].to_numpy())
            weights.append(weight * share * used * by_code / len(rows))
    weights = np.concatenate(weights)
    drawn = rng.choice(len(weights), SAMPLES, p=weights / weights.sum())
    coder = ready.ReadyCoder(rubric=ready.ready_rubric(), labels=tuple(ready.CODES), credit=CREDIT, seed=seed)
    return coder.fit(np.concatenate(inputs)[drawn], np.concatenate(labels)[drawn])


if __name__ == "__main__":
    ready.WEIGHTS.write_bytes(model_bytes(fit({name: corpus(name) for name in CORPORA})))
    print(f"Wrote {ready.WEIGHTS.name}, {ready.WEIGHTS.stat().st_size / 1000:.0f} kB")
