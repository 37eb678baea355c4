"""Words for clips of speech, from Whisper on this machine.

Whisper's cost is by the 30-second window, however little is said in it. So clips are packed into windows,
and the decoder's attention shows which clip each word came from.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, suggest
from groupwork.data.extras import require
from groupwork.learning.jobs.parallel import progress
from groupwork.learning.pretrained import load_pretrained
from groupwork.recording.audio import RATE, Samples

WHISPER = "openai/whisper-small"
WINDOW, GAP = 30 * RATE, RATE * 2 // 5
WINDOWS_AT_ONCE = 8
_STEP = 320  # samples in a step of the encoder
_SURE = 0.8
_LOOP = re.compile(r"(\b\D.{0,60}?)(?:\s*\1){4,}")  # The zeros of 1000000 are no loop.


class Whisper:
    """A Whisper model, by its name on the Hugging Face hub or from a folder."""

    def __init__(self, name: str = WHISPER, language: str | None = None, int8: bool = True) -> None:
        self.name, self.torch = name, require("torch", "speech")
        self.processor, self.network = _load(name, int8)
        settings = self.network.generation_config
        if not getattr(settings, "alignment_heads", None):
            raise InputError(
                f'"{name}" does not say how its words line up with sound. Choose one such as {WHISPER}.'
            )
        known = getattr(settings, "lang_to_id", None) or {"<|en|>": 0}
        self.languages = {token.strip("<|>"): number for token, number in known.items()}
        self.asked = self.language = language.strip().lower() if language else None
        if self.asked and self.asked not in self.languages:
            raise InputError(
                f'"{language}" is no language code that {name} knows. {suggest(self.asked, self.languages)}'
            )

    def transcribe(self, clips: Iterator[Samples], lengths: list[int]) -> list[str]:
        """What is said in each clip, of up to its length and 29 seconds. A speaker's should come together."""
        windows = list(_packed(lengths))
        batches = [windows[i : i + WINDOWS_AT_ONCE] for i in range(0, len(windows), WINDOWS_AT_ONCE)]
        texts: list[str] = []
        self.language = self.asked
        for sizes in progress(batches, len(batches), "Writing down the words"):
            batch = [list(islice(clips, size)) for size in sizes]
            for window, (tokens, looks) in zip(batch, self.listen(list(map(_joined, batch))), strict=True):
                edges = np.cumsum([0, *(len(clip) + GAP for clip in window)]) // _STEP
                texts += self._shared_out(tokens, looks.double().numpy(), edges)
        return texts

    def listen(self, windows: Sequence[Samples]) -> list[tuple[list[int], Any]]:
        """Each window's tokens, and (tokens, steps): where the heads that follow the sound looked."""
        from groupwork.recording.decoding import decode

        features = self.processor.feature_extractor(list(windows), sampling_rate=RATE, return_tensors="pt")
        encoder = self.network.get_encoder()
        with self.torch.inference_mode():
            heard = self.torch.cat([encoder(one[None]).last_hidden_state for one in features.input_features])
            self.language = self.language or self._language_of(heard)
        tokenizer = self.processor.tokenizer
        asked = [f"<|{self.language}|>", "<|transcribe|>"] if len(self.languages) > 1 else []
        prompt = tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", *asked, "<|notimestamps|>"])
        return decode(self.network, heard, prompt, tokenizer.eos_token_id)

    def _language_of(self, heard: Any) -> str:
        """Told the wrong language, Whisper translates; but an accent can sway it, so English needs less."""
        if len(self.languages) == 1:
            return "en"
        some = heard[:: -(-len(heard) // 3)]
        start = self.torch.full((len(some), 1), self.network.generation_config.decoder_start_token_id)
        scores = self.network(encoder_outputs=(some,), decoder_input_ids=start, use_cache=False).logits
        chances = scores[:, 0, list(self.languages.values())].softmax(1).mean(0)
        return list(self.languages)[int(chances.argmax())] if chances.max() > _SURE else "en"

    def _shared_out(self, tokens: list[int], looks: Floats, edges: Ints) -> list[str]:
        tokenizer, clips = self.processor.tokenizer, len(edges) - 1
        owner = np.zeros(len(tokens), dtype=np.int64)
        if tokens and clips > 1:
            attention = np.add.reduceat(looks[:, : edges[-1]], edges[:-1], axis=1)
            pieces = [tokenizer.decode([token]) for token in tokens]
            # Punctuation and the ends of words stay with their word. Scripts without spaces break anywhere.
            opens = np.array([p.startswith(" ") or (p.isalpha() and p[0] > "\u0e00") for p in pieces])
            spoken = np.array([any(map(str.isalnum, piece)) for piece in pieces])
            closes = np.array([False, *(piece.endswith((".", "?", "!")) for piece in pieces[:-1])])
            owner = in_turn(
                np.log(attention + 1e-3) * spoken[:, None], np.where(opens, closes - 1.0, -np.inf)
            )
        texts = (
            tokenizer.decode(np.array(tokens, dtype=int)[owner == clip].tolist()) for clip in range(clips)
        )
        return [_LOOP.sub(r"\1", text).strip() for text in texts]


@lru_cache(maxsize=1)
def _load(name: str, int8: bool) -> tuple[Any, Any]:
    from groupwork.learning.int8 import quantise

    if load_pretrained(name, "AutoConfig").model_type != "whisper":
        raise InputError(f'"{name}" is not a Whisper model. Choose one such as {WHISPER}.')
    network = load_pretrained(name, "WhisperForConditionalGeneration", dtype="float32")
    if int8:
        quantise(network)
    return load_pretrained(name, "WhisperProcessor", clean_up_tokenization_spaces=False), network


def in_turn(fit: Floats, moving: Floats) -> Ints:
    """The column for each row that makes the greatest total `fit` without ever going back.

    Moving on to a later column at a row adds that row's `moving`.
    """
    columns = np.arange(fit.shape[1])
    best, came = fit[0], []
    for row, bonus in zip(fit[1:], moving[1:], strict=True):
        moves = np.where(columns[:, None] > columns, best + bonus, -np.inf)
        moves[columns, columns] = best
        came.append(moves.argmax(axis=1))
        best = moves.max(axis=1) + row
    path = [int(best.argmax())]
    for origins in reversed(came):
        path.append(int(origins[path[-1]]))
    return np.array(path[::-1])


def _packed(lengths: list[int]) -> Iterator[int]:
    """How many clips go into each window."""
    clips = used = 0
    for length in lengths:
        if clips and used + length + GAP > WINDOW:
            yield clips
            clips = used = 0
        clips, used = clips + 1, used + length + GAP
    if clips:
        yield clips


def _joined(clips: list[Samples]) -> Samples:
    """The clips at one loudness, with silence between them."""
    return np.concatenate(
        [np.pad(clip / max(2 * np.abs(clip).max(initial=0), 1e-4), GAP // 2) for clip in clips]
    )
