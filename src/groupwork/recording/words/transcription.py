"""Transcription: the words of each turn, from Whisper on CTranslate2.

Whisper's cost is by the 30-second window, however little is said in it. So speech is packed into windows
without its silences, and each word's time then shows which turn it belongs to.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from groupwork.data.errors import InputError, suggest
from groupwork.data.extras import require
from groupwork.learning.pretrained import failing_clearly, load_tokenizer, model_folder
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.spectrogram import HOP, mel_filters, power_spectrogram
from groupwork.recording.threads import thread_count
from groupwork.recording.words.whisper_weights import load_whisper
from groupwork.recording.words.word_alignment import Word, assign_words, group_tokens

WHISPER = "openai/whisper-small"
LONGEST_PASSAGE_S = 29.0
_WINDOW, _GAP = 30 * RATE, RATE // 5
_WINDOWS_AT_ONCE = 4
_ENCODER_STEP_S = 0.02
_LANGUAGE_SAMPLE = 10 * RATE
# Told the wrong language, Whisper translates. But an accent can sway it, so another language has to be
# this many times likelier than the one expected.
_LANGUAGE_ODDS = 8
_LOOP = re.compile(r"(\b\D.{0,60}?)(?:\s*\1){4,}")  # The zeros of 1000000 are no loop.


class Passage(NamedTuple):
    """At most `LONGEST_PASSAGE_S` of sound, each turn's (start_s, end_s) in it, and its likely language."""

    samples: Samples
    spans: Sequence[tuple[float, float]]
    language: str = "en"


class Text(NamedTuple):
    """What was said, which is "" if no words were found, and the code of its language."""

    text: str
    language: str


class Transcriber(Protocol):
    name: str

    def detect_language(self, samples: Samples, expected: str = "en") -> str:
        """The language of a few seconds of speech."""

    def transcribe_passages(self, passages: Iterable[Passage]) -> list[Text]:
        """A text for each span of each passage, in order."""


@dataclass
class _Window:
    """Passages laid end to end. `spans` has each turn's place in it, by its position among all turns."""

    language: str
    parts: list[Samples] = field(default_factory=list)
    spans: dict[int, tuple[float, float]] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def add(self, passage: Passage, first: int) -> None:
        offset_s = len(self) / RATE
        self.spans |= {i: (offset_s + a, offset_s + b) for i, (a, b) in enumerate(passage.spans, first)}
        peak = max(2 * np.abs(passage.samples).max(initial=0), 1e-4)
        self.parts.append(np.pad(passage.samples / np.float32(peak), (0, _GAP)))


class Whisper:
    """A Whisper model, by its name on the Hugging Face hub or from a folder. Threads may share it.

    Args:
        name: The model.
        language: A code such as "en" or "de". By default each window is written in the language heard.
        threads: How many cores it may use. By default all.
    """

    def __init__(self, name: str = WHISPER, language: str | None = None, threads: int | None = None) -> None:
        self.name, self.language = name, language.strip().lower() if language else None
        self._runtime = require("ctranslate2", "speech")
        model_folder(name, "generation_config.json")
        with failing_clearly(name):
            self._model = load_whisper(name, threads or thread_count())
        self._tokenizer = load_tokenizer(name)
        first = self._tokenizer.token_to_id("<|startoftranscript|>") + 1
        numbers = range(first, first + (self._model.num_languages if self._model.is_multilingual else 1))
        known = [self._tokenizer.id_to_token(number).strip("<|>") for number in numbers]
        if self.language and self.language not in known:
            raise InputError(
                f'"{language}" is no language code that {name} knows. {suggest(self.language, known)}'
            )
        if not self._model.is_multilingual:
            self.language = "en"

    def transcribe(self, clips: Iterable[Samples], expected: str = "en") -> list[Text]:
        """What is said in each clip of at most `LONGEST_PASSAGE_S`. Many at once cost far less."""
        return self.transcribe_passages(Passage(clip, [(0, len(clip) / RATE)], expected) for clip in clips)

    def detect_language(self, samples: Samples, expected: str = "en") -> str:
        if self.language:
            return self.language
        samples = samples[:_LANGUAGE_SAMPLE] / np.float32(max(2 * np.abs(samples).max(initial=0), 1e-4))
        return self._languages(self._encode([samples], _LANGUAGE_SAMPLE + 2 * RATE), [expected])[0]

    def transcribe_passages(self, passages: Iterable[Passage]) -> list[Text]:
        texts: dict[int, Text] = {}
        batch: list[_Window] = []
        for window in _pack(passages):
            batch.append(window)
            if len(batch) == _WINDOWS_AT_ONCE:
                texts, batch = texts | self._transcribe(batch), []
        texts |= self._transcribe(batch) if batch else {}
        return [texts[i] for i in range(len(texts))]

    def _transcribe(self, windows: list[_Window]) -> dict[int, Text]:
        encoded = self._encode([np.concatenate(window.parts) for window in windows], _WINDOW)
        languages = self._languages(encoded, [window.language for window in windows])
        prompts = [self._prompt(language) for language in languages]
        no_timestamps = self._tokenizer.token_to_id("<|notimestamps|>")
        results = self._model.generate(encoded, [[*prompt, no_timestamps] for prompt in prompts], beam_size=1)
        end = self._tokenizer.token_to_id("<|endoftext|>")
        tokens = [[token for token in result.sequences_ids[0] if token < end] for result in results]
        # The prompt's language hardly moves the attention, so one prompt serves the whole batch.
        frames = [int(np.clip(len(window), RATE, _WINDOW)) // HOP for window in windows]
        alignments = self._model.align(encoded, prompts[0], [own or [end] for own in tokens], frames)
        texts = {}
        for window, language, own, alignment in zip(windows, languages, tokens, alignments, strict=True):
            ends_s = {token: (step + 1) * _ENCODER_STEP_S for token, step in alignment.alignments}
            words = self._words(own, ends_s)
            for i, text in zip(window.spans, assign_words(words, list(window.spans.values())), strict=True):
                texts[i] = Text(
                    _LOOP.sub(r"\1", text).strip() if any(map(str.isalnum, text)) else "", language
                )
        return texts

    def _encode(self, sounds: list[Samples], length: int) -> Any:
        """The encoder's states for sounds that are padded to `length`, left in CTranslate2's own storage."""
        features = []
        for samples in sounds:
            power = power_spectrogram(np.pad(samples[:length], (0, max(0, length - len(samples)))))
            log_mel = np.log10((power @ mel_filters(self._model.n_mels)).clip(1e-10)).T
            features.append((log_mel.clip(log_mel.max() - 8) + 4) / 4)
        return self._model.encode(self._runtime.StorageView.from_array(np.ascontiguousarray(features)))

    def _languages(self, encoded: Any, expected: list[str]) -> list[str]:
        if self.language:
            return [self.language] * len(expected)
        languages = []
        for ranked, usual in zip(self._model.detect_language(encoded), expected, strict=True):
            chances = {token.strip("<|>"): chance for token, chance in ranked}
            chances[usual] *= _LANGUAGE_ODDS
            languages.append(max(chances, key=chances.__getitem__))
        return languages

    def _prompt(self, language: str) -> list[int]:
        task = [f"<|{language}|>", "<|transcribe|>"] if self._model.is_multilingual else []
        return [self._tokenizer.token_to_id(token) for token in ("<|startoftranscript|>", *task)]

    def _words(self, tokens: list[int], ends_s: Mapping[int, float]) -> list[Word]:
        pieces = [self._tokenizer.decode([token]) for token in tokens]
        return [
            Word(self._tokenizer.decode(tokens[start:end]), ends_s.get(last_spoken, 0.0))
            for start, end, last_spoken in group_tokens(pieces)
        ]


def _pack(passages: Iterable[Passage]) -> Iterator[_Window]:
    """Full windows, each of one expected language. Passages keep their order within a language."""
    filling: dict[str, _Window] = {}
    turns = 0
    for passage in passages:
        window = filling.setdefault(passage.language, _Window(passage.language))
        if window.parts and len(window) + len(passage.samples) > _WINDOW:
            yield window
            window = filling[passage.language] = _Window(passage.language)
        window.add(passage, turns)
        turns += len(passage.spans)
    yield from filling.values()
