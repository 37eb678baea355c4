"""Fits the ready coder on DeliData and MultiCAT, and writes the weights that ship with the package.

python benchmarks/ready_coder.py
"""

import numpy as np
import polars as pl
from measure import SHARED

from groupwork import read_study, save_model
from groupwork.data.transcript import SPAN, study_transcript
from groupwork.learning.cases import Cases
from groupwork.talk.coding import ready
from groupwork.talk.coding.features import in_context

CREDIT = (
    "Fitted on DeliData (Karadzhov, Stafford and Vlachos, 2023; "
    "Apache-2.0) and MultiCAT (Pyarelal et al., 2025; "
    "CC BY 4.0), with their annotators' codes mapped to five."
)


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
    if acts & {"aa", "aap", "na"}:
        return "Agree"
    return (
        "Other" if "form:s" not in codes or acts & {"z", "ft", "fa", "fe", "fw", "t1", "j"} else "Contribute"
    )


def corpus(name):
    """A corpus's utterances under the ready codes."""
    study = read_study(SHARED / "data" / "studies" / name)
    codes = study.events.group_by(SPAN).agg(codes=pl.col("layer") + ":" + pl.col("code"))
    said = study_transcript(study).utterances.drop_nulls("text").join(codes, on=SPAN, maintain_order="left")
    mapped, labels = {"delidata": from_delidata, "multicat": from_multicat}[name], tuple(ready.CODES)
    truth = np.array([labels.index(mapped(own)) for own in said["codes"].to_list()])
    return Cases(in_context(said), truth, labels, said.select(SPAN), "group")


def fit():
    both = corpus("delidata").joined(corpus("multicat"))
    coder = ready.ReadyCoder(rubric=ready.ready_rubric(), labels=both.labels, credit=CREDIT)
    return coder.fit(both.inputs, both.names, both.units)


if __name__ == "__main__":
    path = save_model(fit(), ready.WEIGHTS)
    print(f"Wrote {path.name}, {path.stat().st_size / 1000:.0f} kB")
