"""Whisper's likeliest next token, again and again, with where it listened for each. Needs PyTorch.

`generate` in transformers gives the same tokens, but works on every window until the last has ended, and
would need a second pass to say where it listened.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


@torch.inference_mode()
def decode(network: Any, heard: Tensor, prompt: list[int], end: int) -> list[tuple[list[int], Tensor]]:
    """For each of the encoder's (windows, steps, width): its tokens, and (tokens, steps) attention."""
    decoder, settings = network.get_decoder(), network.generation_config
    layers = [
        _Layer(layer, heard, [head for at, head in settings.alignment_heads if at == i])
        for i, layer in enumerate(decoder.layers)
    ]
    found: list[tuple[list[int], list[Tensor]]] = [([], []) for _ in heard]
    windows, tokens = torch.arange(len(heard)), torch.tensor([prompt] * len(heard))
    for length in range(len(prompt), network.config.max_target_positions):
        hidden = (
            decoder.embed_tokens(tokens) + decoder.embed_positions.weight[length - tokens.shape[1] : length]
        )
        looks = torch.zeros(len(windows), heard.shape[1])
        for layer in layers:
            hidden = layer.step(hidden, looks)
        scores = network.proj_out(decoder.layer_norm(hidden[:, -1]))[:, : end + 1]
        banned = [*settings.suppress_tokens, *settings.begin_suppress_tokens * (length == len(prompt))]
        scores[:, [token for token in banned if token <= end]] = -torch.inf
        chosen = scores.argmax(1)
        going = chosen != end
        for window, token, look in zip(windows[going], chosen[going], looks[going], strict=True):
            found[window][0].append(int(token))
            found[window][1].append(look / len(settings.alignment_heads))
        windows, tokens = windows[going], chosen[going, None]
        if not len(windows):
            break
        for layer in layers if not going.all() else ():
            layer.keep(going)
    return [(said, torch.stack(looks) if looks else torch.empty(0, heard.shape[1])) for said, looks in found]


class _Layer:
    """One layer of the decoder, with the keys and values of the sound and of the tokens so far."""

    def __init__(self, layer: Any, heard: Tensor, aligning: list[int]) -> None:
        self.layer, self.aligning = layer, aligning
        block = layer.encoder_attn
        self.sound = [
            torch.cat([self._heads(project(one[None])).contiguous() for one in heard])
            for project in (block.k_proj, block.v_proj)
        ]
        self.said = [part[:, :, :0].clone() for part in self.sound]

    def _heads(self, hidden: Tensor) -> Tensor:
        return hidden.view(*hidden.shape[:2], self.layer.self_attn.num_heads, -1).transpose(1, 2)

    def keep(self, windows: Tensor) -> None:
        self.sound, self.said = ([part[windows] for part in parts] for parts in (self.sound, self.said))

    def step(self, hidden: Tensor, looks: Tensor) -> Tensor:
        """The layer's output. The attention of its heads that follow the sound is added to `looks`."""
        layer, own, other = self.layer, self.layer.self_attn, self.layer.encoder_attn
        normal = layer.self_attn_layer_norm(hidden)
        new = (self._heads(project(normal)) for project in (own.k_proj, own.v_proj))
        keys, values = self.said = [torch.cat(parts, 2) for parts in zip(self.said, new, strict=True)]
        query = self._heads(own.q_proj(normal))
        mixed = scaled_dot_product_attention(query, keys, values, is_causal=hidden.shape[1] > 1)
        hidden = hidden + own.out_proj(mixed.transpose(1, 2).flatten(2))

        query = self._heads(other.q_proj(layer.encoder_attn_layer_norm(hidden))) * other.scaling
        attention = (query @ self.sound[0].mT).softmax(-1)
        looks += attention[:, self.aligning, -1].sum(1)
        hidden = hidden + other.out_proj((attention @ self.sound[1]).transpose(1, 2).flatten(2))
        result: Tensor = hidden + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
        return result
