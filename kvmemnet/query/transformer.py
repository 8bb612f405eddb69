"""The forward pass of BERT and RoBERTa. `transformers` does the same, but takes seconds to import.

B texts, T the longest one's tokens, K the tokens of them all, D width. Only attention is padded.
"""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class Transformer:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        self.config = config
        self.weights = {name.removeprefix("bert.").removeprefix("roberta."): w for name, w in weights.items()}
        self.first_place = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0

    def __call__(self, ids: Tensor, segments: Tensor, lengths: Tensor) -> Tensor:
        """K token ids and segment numbers, and B lengths, to K, D."""
        real = torch.arange(int(lengths.max())) < lengths[:, None]  # B, T
        places = real.nonzero()[:, 1] + self.first_place
        tables = (self.weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "token_type", "position"))
        x = torch.stack([table[rows] for table, rows in zip(tables, (ids, segments, places))]).sum(0)
        x = self.norm("embeddings", x)
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            heard = self.linear(f"{layer}.attention.output.dense", self.attend(f"{layer}.attention.self", x, real))
            x = self.norm(f"{layer}.attention.output", x + heard)
            hidden = F.gelu(self.linear(f"{layer}.intermediate.dense", x))
            x = self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", hidden))
        return x

    def attend(self, name: str, x: Tensor, real: Tensor) -> Tensor:
        padded = x.new_zeros(3, *real.shape, x.shape[1])
        for rows, part in zip(padded, ("query", "key", "value")):
            rows[real] = self.linear(f"{name}.{part}", x)
        query, key, value = padded.unflatten(3, (self.config["num_attention_heads"], -1)).transpose(2, 3)
        return F.scaled_dot_product_attention(query, key, value, real[:, None, None]).transpose(1, 2)[real].flatten(1)

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])
