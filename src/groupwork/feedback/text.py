"""Preparing a comment's text for the encoders: its emoji, hashtags, spelling, sentences and language."""

import json
import re
import unicodedata
from functools import cache, lru_cache

from groupwork.data.extras import require
from groupwork.learning.pretrained import encoder_folder
from groupwork.learning.text import MINILM

TEXT_ENCODER = "google/flan-t5-small"
# Put before each text, this makes the encoder attend to what the writer thinks of things.
PROMPT = "Review sentiment?"
ENGLISH = "en"
_HASHTAG = re.compile(r"(?<![\w&])#(\w*[^\W\d]\w*)")
_LINK = re.compile(r"https?://\S+|(?<!\w)@\w+")
_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]")
_SMILEY = re.compile(r"(?<!\w)[:;]-?([()])")
_SENTENCE_END = re.compile(
    r"(?<!\b[DdMm]r\.)(?<!\b[Mm]s\.)(?<!\b[Mm]rs\.)(?<!\b[Pp]rof\.)(?<!\be\.g\.)(?<!\bi\.e\.)"
    r"(?<=[.!?])(?:\s+|(?=[A-Z][a-z]))|\s*\n\s*"
)
_WORD = re.compile(r"[^\W\d_]+")
# By how much another language must be likelier than English, as a log ratio: alone, or with unknown words.
_DECISIVE_MARGIN, _SLIGHT_MARGIN = 14, 3


def spell_out(text: str) -> str:
    """Write emoji and hashtags as words, which encoders know, and drop links and @handles."""
    text = _HASHTAG.sub(lambda tag: _tag_words(tag[1]), _LINK.sub(" ", text))
    text = re.sub(r"[\U0001f3fb-\U0001f3ff\ufe0f]", "", text)  # Skin tones and other variants of an emoji.
    text = _EMOJI.sub(lambda emoji: f" {unicodedata.name(emoji[0], '').lower()} ", text)
    text = _SMILEY.sub(lambda smiley: " smiling face " if smiley[1] == ")" else " sad face ", text)
    return " ".join(text.split())


def unstretch(text: str) -> str:
    """Respell English words that are drawn out for effect: "sooo boringgg" becomes "so boring"."""

    def respell(match: re.Match[str]) -> str:
        word = match[0].lower()
        if not re.search(r"(.)\1(\1|$)", word) or word in _english_words():
            return match[0]
        doubled = re.sub(r"(.)\1{2,}", r"\1\1", word)
        single = re.sub(r"(.)\1(\1+|$)", r"\1", word)
        candidates = (single, doubled, re.sub(r"(.)\1$", r"\1", doubled))
        forms = [form for form in candidates if form in _english_words()]
        # Of two words, the commoner: "good" before "god", and "so" before "soo".
        return min(forms, key=_english_words().__getitem__, default=match[0])

    return _WORD.sub(respell, text)


def split_hashtags(text: str) -> tuple[str, list[str]]:
    """Split a post into its body and its different hashtags, each written as words."""
    text = _LINK.sub(" ", text)
    tags = dict.fromkeys(_tag_words(tag).lower() for tag in _HASHTAG.findall(text))
    return spell_out(_HASHTAG.sub(" ", text)), list(tags)


def _tag_words(tag: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", tag)


def split_sentences(text: str) -> list[str]:
    """The sentences and lines that have a word, without their bullets."""
    return [part.strip(" -*>\u2022") for part in _SENTENCE_END.split(text) if _WORD.search(part)]


@lru_cache(maxsize=4096)  # Each fold of a training asks again.
def detect_language(text: str) -> str | None:
    """A language code for `spell_out` text, or None if it has no words.

    A few words tell little, and "Excellent!" is as much French as English. So a short text is English
    unless it also has words that English lacks.
    """
    text = unstretch(text[:2000]).lower()
    words = _WORD.findall(text)
    if not words:
        return None
    ranked = require("py3langid", "language").rank(text)
    best, margin = str(ranked[0][0]), ranked[0][1] - dict(ranked)[ENGLISH]
    if best == ENGLISH:
        return ENGLISH
    unknown = sum(word not in _english_words() for word in words) / len(words)
    is_foreign = margin > _DECISIVE_MARGIN or unknown == 1 or (margin > _SLIGHT_MARGIN and unknown >= 0.25)
    return best if is_foreign else ENGLISH


@cache
def _english_words() -> dict[str, int]:
    """The whole words in an English encoder's vocabulary, numbered from the commonest."""
    path = encoder_folder(MINILM) / "tokenizer.json"
    return {word: i for word, i in json.loads(path.read_bytes())["model"]["vocab"].items() if word.isascii()}
