"""The forward pass of BERT, RoBERTa and ELECTRA. `transformers` does the same, but takes seconds to import.

K the tokens of a batch of texts, D width, H heads. Nothing is padded, so no text's result depends on the others.
"""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row as bytes, and the scale that restores it."""
    scale = rows.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    return (rows / scale).round_().to(torch.int8), scale


class Transformer:
    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], device: torch.device, dtype: torch.dtype
    ) -> None:
        """`dtype` is that of the layers' products. Their sums and norms, and the heads, stay in float32."""
        self.config, self.device = config, device
        self.first_place = config["pad_token_id"] + 1 if "roberta" in config["model_type"] else 0
        self.weights = {}
        for name, weight in weights.items():
            product = "encoder." in name and "LayerNorm" not in name
            short = name.removeprefix(f"{config['model_type']}.")
            if product and dtype == torch.int8 and weight.ndim == 2:
                self.weights[short], self.weights[f"{short}.scale"] = quantised(weight)
            else:
                self.weights[short] = weight.to(device, dtype if product and dtype != torch.int8 else torch.float32)

    def __call__(self, ids: list[int], segments: list[int], lengths: list[int]) -> Tensor:
        """K token ids and segment numbers, and each text's length, to K, D."""
        places = [self.first_place + place for length in lengths for place in range(length)]
        word, segment, place = (
            self.weights[f"embeddings.{name}_embeddings.weight"][torch.tensor(rows, device=self.device)]
            for name, rows in (("word", ids), ("token_type", segments), ("position", places))
        )
        x = self.norm("embeddings", word + segment + place)
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            heard = self.linear(f"{layer}.attention.output.dense", self.attend(f"{layer}.attention.self", x, lengths))
            x = self.norm(f"{layer}.attention.output", x + heard)
            hidden = F.gelu(self.linear(f"{layer}.intermediate.dense", x))
            x = self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", hidden))
        return x

    def classify(self, first: Tensor) -> Tensor:
        """The logit of a text, from its first token's state."""
        if self.config["model_type"] == "electra":
            return self.linear("classifier.out_proj", F.gelu(self.linear("classifier.dense", first)))
        return self.linear("classifier", self.linear("pooler.dense", first).tanh())

    def attend(self, name: str, x: Tensor, lengths: list[int]) -> Tensor:
        parts = torch.stack([self.linear(f"{name}.{part}", x) for part in ("query", "key", "value")]).float()
        parts = parts.view(3, 1, len(x), self.config["num_attention_heads"], -1).transpose(2, 3)  # 3, 1, H, K, D/H
        heard = [F.scaled_dot_product_attention(*text.unbind())[0].transpose(0, 1) for text in parts.split(lengths, 3)]
        return torch.cat(heard).flatten(1)

    def linear(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        if weight.dtype == torch.int8:
            rounded, scale = quantised(x)
            return torch.addcmul(bias, torch._int_mm(rounded, weight.T) * scale, self.weights[f"{name}.weight.scale"].T)
        return F.linear(x.to(weight.device, weight.dtype), weight, bias)

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])
