"""Text encoding against the `transformers` pipeline. See docs/benchmarks/encoding.md."""

import os
import time

import polars as pl
import torch
from measure import SHARED, run_parts, show, side_by_side
from transformers import AutoModel, AutoTokenizer, T5EncoderModel, pipeline

from groupwork.learning.text import MINILM, encode_texts

ENCODERS = {MINILM: AutoModel, "google/flan-t5-small": T5EncoderModel}
TEXTS = {"comments": "feedback/herath/posts.csv", "chat messages": "studies/delidata/events.csv"}


def speed():
    """200 different texts, with no cache and with both models loaded. Processor time on one thread."""
    os.environ.update(GROUPWORK_CACHE="off", OMP_NUM_THREADS="1")
    torch.set_num_threads(1)
    for name, kind in ENCODERS.items():
        peer = pipeline(
            "feature-extraction", kind.from_pretrained(name), tokenizer=AutoTokenizer.from_pretrained(name)
        )
        peer(["Warm up"]), encode_texts(["Warm up"], name)
        for title, path in TEXTS.items():
            texts = (
                pl.read_csv(SHARED / "data" / path)["text"]
                .drop_nulls()
                .unique()
                .sort()
                .sample(200, seed=0)
                .to_list()
            )
            contenders = {
                "ours": lambda texts=texts, name=name: encode_texts(texts, name),
                "pipeline": lambda texts=texts, peer=peer: peer(texts),
            }
            ours, theirs = side_by_side(contenders, repeats=1, warm=False, clock=time.process_time).values()
            show(
                f"{name}, {title}: a second, ours and the pipeline's",
                f"{200 / ours:.0f}, {200 / theirs:.0f}: {theirs / ours:.1f}x",
            )


if __name__ == "__main__":
    run_parts(speed)
