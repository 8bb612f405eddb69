"""Pretrained text models: from a folder, from the Hugging Face cache, or downloaded on first use."""

import json
import logging
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from kvmemnet.errors import InputError
from kvmemnet.query.transformer import Transformer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
FOLDER = "KVMEMNET_PRETRAINED"  # names a folder that holds each model in a subfolder, such as all-MiniLM-L6-v2
FILES = "config.json", "tokenizer.json", "model.safetensors"
BATCH_TOKENS = 2000


class Pretrained:
    def __init__(self, folder: Path) -> None:
        config, tokenizer, weights = (folder / name for name in FILES)
        self.transformer = Transformer(json.loads(config.read_bytes()), safetensors.torch.load_file(weights))
        self.tokenizer = Tokenizer.from_file(str(tokenizer))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(512)

    def states(self, texts: Sequence[Encoding]) -> list[Tensor]:
        """A vector for each token of each text. Texts of like length share a batch."""
        lengths, order = torch.tensor([len(text) for text in texts], dtype=torch.long).sort()
        found: dict[int, Tensor] = {}
        sizes = (lengths.cumsum(0) // BATCH_TOKENS).unique(return_counts=True)[1].tolist()
        for rows, sized in zip(order.split(sizes), lengths.split(sizes)):
            batch = [texts[row] for row in rows.tolist()]
            ids = torch.tensor([id for text in batch for id in text.ids])
            segments = torch.tensor([id for text in batch for id in text.type_ids])
            found.update(zip(rows.tolist(), self.transformer(ids, segments, sized).split(sized.tolist())))
        return [found[row] for row in range(len(texts))]

    def embed(self, texts: Sequence[str]) -> Tensor:
        """A unit vector for each text: the mean of its tokens."""
        states = self.states(self.tokenizer.encode_batch(list(texts)))
        return F.normalize(torch.stack([state.mean(0) for state in states]), dim=1)


@cache
def pretrained(name: str) -> Pretrained:
    folder = folder_of(name)
    try:
        return Pretrained(folder)
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"the pretrained model is damaged ({error}); delete it and fetch it again", folder) from error


def folder_of(name: str) -> Path:
    short = name.rpartition("/")[2]
    if root := os.environ.get(FOLDER):
        if all(Path(root, short, file).is_file() for file in FILES):
            return Path(root, short)
        raise InputError(f"{FOLDER} names this folder, so put {', '.join(FILES)} of {name} in {short}/", root)
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(name, file) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    logging.getLogger("kvmemnet").warning("Downloading %s from Hugging Face. This happens once.", name)
    try:
        return [Path(hub.hf_hub_download(name, file)) for file in FILES][0].parent
    except Exception as error:  # the hub and its HTTP client share no narrower base class
        raise InputError(
            f"cannot download {name} ({type(error).__name__}). Connect to the internet once, or copy its "
            f"{', '.join(FILES)} into DIR/{short} and set {FOLDER}=DIR"
        ) from error
