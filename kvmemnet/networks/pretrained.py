"""Pretrained text models, ready to embed, rank and read."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, tee
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import tokenizers
import torch
import torch.nn.functional as F
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from kvmemnet.errors import InputError
from kvmemnet.query.encoders.transformer import Transformer
from kvmemnet.system.devices import device
from kvmemnet.system.downloads.models import EMBEDDER, FILES, READER, folder_of

BATCH_TOKENS = 1000
MOST_VECTORS = 100_000


class Pretrained:
    def __init__(self, folder: Path, place: torch.device, dtype: torch.dtype = torch.float32) -> None:
        config_file, tokenizer_file, weights_file = (folder / name for name in FILES)
        config = _loaded(config_file, lambda file: json.loads(file.read_bytes()))
        weights = _loaded(weights_file, safetensors.torch.load_file)
        try:
            self.transformer = Transformer(config, weights, place, dtype)
        except KeyError as error:
            raise InputError(f"holds another kind of model, which lacks {error}; fetch it again", folder) from error
        self.tokenizer = _loaded(tokenizer_file, lambda file: Tokenizer.from_file(str(file)))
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


class Vectors(dict[str, np.ndarray]):
    """The pretrained embedding of each word or name, worked out once."""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if len(self) > MOST_VECTORS:
            self.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self]:
            spaced = [text[:60].replace("_", " ") for text in new]
            self.update(zip(new, pretrained(EMBEDDER).embed(spaced).cpu().numpy()))
        return np.stack([self[text] for text in texts])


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
    if not tokenizers.__version__.startswith("0."):
        problem = f"tokenizers {tokenizers.__version__} does not say where in a text its tokens lie"
        raise InputError(f'{problem}; run `pip install "tokenizers<1"`')
    return Pretrained(folder_of(name), place, dtype)


def _loaded(file: Path, parse: Callable[[Path], Any]) -> Any:
    file.open("rb").close()  # so that a file that cannot be opened is reported as that, whichever library parses it
    try:
        return parse(file)
    except MemoryError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"the pretrained model is damaged ({error}); delete it and fetch it again", file) from error
