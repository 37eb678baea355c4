"""Which sentences ask for something, and which comments a person should read."""

import re

import polars as pl

from groupwork.feedback.tagging.concern import of_concern
from groupwork.feedback.text import plain

CONCERN = "May be about safety, distress, fair treatment or access"
UNREAD = "Could not be read by the model"
DISAGREES = "Text and picture disagree"
CRITICAL = "Clearly negative, with detail"
UNSURE = "The model is unsure"
REASONS = (CONCERN, CRITICAL, DISAGREES, UNREAD, UNSURE)
DETAIL_WORDS, SURE, UNSURE_FROM, DISAGREES_FROM = 12, 0.2, 0.55, 0.5

_REQUEST = re.compile(
    r"\b(please|pls|plz|kindly|(i|we) (wish|suggest|request|propose|hope (you|we|that))"
    r"|(i|we)('d| would) (like|love|prefer|appreciate|rather)|(can|could|would) (you|we)\b.*\?"
    r"|if (you|we) (can|could) (give|provide|do|have|get|discuss|explain|add|show|use)"
    r"|(would|will|might|could|'d) (be|have been) (\w+ ){0,2}(better|good|great|nice|helpful|useful"
    r"|easier|appreciated) (if|to)"
    r"|(is|it's|its) better (if|to)|would (really )?help|(we|i) (need|want) (more|less|fewer|some"
    r"|extra|better)"
    r"|(?<!you )(?<!everyone )(?<!anyone )should(n't| not)? (?!take\b)\w+|needs to (be|give|explain"
    r"|slow|speak|improve))"
    r"|^(sir,? |maybe |perhaps )?((can|could) (you|we)|give|provide|add|include|upload|increase"
    r"|reduce|explain|discuss"
    r"|slow down|speak|consider|better to|need (more|less|some)|more(?! than| often than)"
    r"|less(?! than)|fewer)\b"
)


def is_request(sentence: str) -> bool:
    return bool(_REQUEST.search(plain(sentence)))


def reasons_to_read(table: pl.DataFrame) -> pl.Series:
    """Each row's weightiest reason, or null. `table` is a table of predictions."""
    praise = (table["predicted"] == "positive") & (table["uncertainty"] <= SURE)
    concern = pl.Series(
        of_concern(table["text"].fill_null("").to_list(), praise.fill_null(False).to_list()), dtype=pl.Boolean
    )
    detailed = pl.col("text").str.count_matches(r"\S+") >= DETAIL_WORDS
    tests: dict[str, pl.Expr | pl.Series] = {
        CONCERN: concern,
        CRITICAL: (pl.col("predicted") == "negative") & (pl.col("uncertainty") <= SURE) & detailed,
        DISAGREES: pl.col("disagreement") >= DISAGREES_FROM,
        UNREAD: ~pl.col("status").is_in(["read", "by question", "no comment"]),
        UNSURE: pl.col("uncertainty") >= UNSURE_FROM,
    }
    return table.select(
        read_first=pl.coalesce(pl.when(tests[reason]).then(pl.lit(reason)) for reason in REASONS)
    ).to_series()
