"""Pretrained text models: from a folder, from the Hugging Face cache, or downloaded on first use."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, tee
from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from kvmemnet.devices import device
from kvmemnet.errors import InputError
from kvmemnet.query.transformer import Transformer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
JUDGE = "cross-encoder/qnli-electra-base"
READER = "deepset/tinyroberta-squad2"
FOLDER = "KVMEMNET_PRETRAINED"  # names a folder that holds each model in a subfolder, such as all-MiniLM-L6-v2
FILES = "config.json", "tokenizer.json", "model.safetensors"
BATCH_TOKENS = 1000


class Pretrained:
    def __init__(self, folder: Path, place: torch.device, dtype: torch.dtype = torch.float32) -> None:
        config, tokenizer, weights = (folder / name for name in FILES)
        loaded = safetensors.torch.load_file(weights)
        self.transformer = Transformer(json.loads(config.read_bytes()), loaded, place, dtype)
        self.tokenizer = Tokenizer.from_file(str(tokenizer))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(512)
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text

    def states(self, texts: Sequence[Encoding]) -> list[Tensor]:
        """A vector for each token of each text, on the CPU."""
        return list(self._states(texts))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """A unit vector for each text: the mean of its tokens."""
        states = self._states(map(self.tokenizer.encode, texts))
        return F.normalize(torch.stack([state.mean(0) for state in states]), dim=1)

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        """A cross-encoder's logit for each text."""
        states = self._states(self.tokenizer.encode(question, text) for text in texts)
        return [self.transformer.classify(state[0]).item() for state in states]

    def bounds(self, question: str, text: str) -> tuple[Tensor, list[tuple[int, int]]]:
        """A reader's start and end logits for "no answer" and then each token of the text, with the tokens' offsets."""
        pair = self.tokenizer.encode(question, text)
        offsets = pair.offsets  # each read of it builds the whole list
        inside = [token for token, sequence in enumerate(pair.sequence_ids) if sequence == 1]
        logits = self.transformer.linear("qa_outputs", self.states([pair])[0][[0, *inside]])
        return logits.cpu(), [offsets[token] for token in inside]

    def _states(self, texts: Iterable[Encoding]) -> Iterator[Tensor]:
        texts, sized = tee(texts)
        for _, group in groupby(zip(texts, accumulate(map(len, sized))), lambda pair: pair[1] // BATCH_TOKENS):
            batch = [text for text, _ in group]
            ids, segments = [id for text in batch for id in text.ids], [id for text in batch for id in text.type_ids]
            lengths = [len(text) for text in batch]
            yield from self.transformer(ids, segments, lengths).cpu().split(lengths)


def pretrained(name: str, quick: bool = False) -> Pretrained:
    """`quick` multiplies in fewer bits, on a CPU that has instructions for them."""
    place, dtype = device(heavy=True), torch.float32
    if quick and place.type == "cpu":
        if name != READER and torch.cpu._is_vnni_supported():  # bytes would change a tenth of the reader's spans
            dtype = torch.int8
        elif torch.cpu._is_avx512_bf16_supported():
            dtype = torch.bfloat16
    return _opened(name, place, dtype)


@cache
def _opened(name: str, place: torch.device, dtype: torch.dtype) -> Pretrained:
    folder = folder_of(name)
    try:
        return Pretrained(folder, place, dtype)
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
