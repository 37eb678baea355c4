import polars as pl
import pytest

from groupwork.data.transcript import UTTERANCES
from groupwork.talk.coding.ready import CODES, ready_codes

# None of these lines is among the examples that the coder was fitted on.
TALK = [
    ("Right everyone, let's move on to the last part.", "Steer"),
    ("I think the candle goes out because the air is used up.", "Contribute"),
    ("Why would the jar matter?", "Ask"),
    ("No, that can't be the reason.", "Disagree"),
    ("Yeah, but the big jar went out too.", "Disagree"),
    ("Oh yes, good point.", "Agree"),
    ("Dev, what do you think?", "Steer"),
    ("Yes, and we could time it again with two candles to be sure.", "Contribute"),
    ("Did you write the number down?", "Ask"),
    ("Oops, sorry.", "Other"),
]


def utterances(texts):
    rows = [("g", "1", "ABC"[i % 3], i * 5.0, i * 5.0 + 4, text) for i, text in enumerate(texts)]
    return pl.DataFrame(rows, UTTERANCES, orient="row")


@pytest.mark.parametrize("punctuated", [True, False])
def test_classroom_talk_gets_its_codes_with_or_without_punctuation(punctuated):
    said = utterances(text for text, _ in TALK)
    if not punctuated:
        said = said.with_columns(pl.col("text").str.replace_all(r"[.,?']", "").str.to_lowercase())
    found = ready_codes(said)
    assert found["code"].to_list() == [code for _, code in TALK]
    assert found.select(f"p_{code}" for code in CODES).sum_horizontal().to_list() == pytest.approx([1] * 10)
    assert found["gives_reason"].arg_true().to_list() == [1]


def test_speech_with_no_words_is_other():
    assert ready_codes(utterances([None, "", "[unclear]"]))["code"].to_list() == ["Other"] * 3
    assert ready_codes(utterances([])).shape == (0, 8)
