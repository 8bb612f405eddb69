"""A reader points at the answer in a window of sentences. T is the window's tokens."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kvmemnet.memory.prose.slots import Slot
from kvmemnet.readers.words import WORD, excerpt, fold

Reader = Callable[[str], tuple[Tensor, list[tuple[int, int]]]]
LONGEST = 40  # tokens of an answer
CROSSING = 8  # of one that runs over a sentence's end, which may have been an abbreviation
SPELLINGS = 20  # likeliest spans, among which those that differ only in punctuation pool their probability
_STOP_AFTER_SIGN = re.compile(r"(?<=[^\w.])\.$")  # the reader has one token for "%." and for ")."


class Span(NamedTuple):
    text: str
    slots: list[Slot]  # those that it lies in; for a span of the title, the slot that was addressed
    margin: float  # the log odds of an answer in its sentence against none
    share: float  # its probability among that sentence's spans


def read(window: Sequence[Slot], centre: Slot, reader: Reader) -> Iterator[Span]:
    """The best span of the sentence that the reader likes best, and then that of the centre if it is another."""
    text = f"{centre.title}: " if centre.title else ""
    places = []
    for slot in window:
        places.append((len(text), len(text) + len(slot.value)))
        text += f"{slot.value} "
    logits, offsets = reader(text.rstrip())
    if not offsets:
        return
    starts = torch.tensor([first for first, _ in places])
    sentence = torch.bucketize(torch.tensor([end for _, end in offsets]), starts)  # T; the title is 0
    length = torch.arange(len(offsets)) - torch.arange(len(offsets))[:, None]  # T first tokens, T last tokens
    allowed = (length >= 0) & (length < torch.where(sentence == sentence[:, None], LONGEST, CROSSING))
    scores = (logits[1:, :1] + logits[1:, 1] - logits[0].sum()).masked_fill(~allowed, -torch.inf)
    for number in dict.fromkeys([int(sentence[scores.amax(1).argmax()]), window.index(centre) + 1]):
        own = scores.masked_fill((sentence != number)[:, None], -torch.inf).flatten()
        if number in sentence and (found := _likeliest(own.softmax(0), text, offsets)):
            start, end, share = found
            slots = [slot for slot, (first, last) in zip(window, places) if first < end and start < last]
            said = _STOP_AFTER_SIGN.sub("", excerpt(text, start, end).strip(" ,;:"))
            yield Span(said, slots or [centre], own.logsumexp(0).item(), share)


def _likeliest(shares: Tensor, text: str, offsets: list[tuple[int, int]]) -> tuple[int, int, float] | None:
    """From T × T probabilities to the first and last character of whole words, and their probability."""
    words = [match.span() for match in WORD.finditer(text)]
    alike = defaultdict(list)
    for share, pair in zip(*(part.tolist() for part in shares.topk(min(SPELLINGS, len(shares))))):
        start, end = offsets[pair // len(offsets)][0], offsets[pair % len(offsets)][1]
        if share and (inside := [(first, last) for first, last in words if first < end and start < last]):
            start, end = min(start, inside[0][0]), max(end, inside[-1][1])
            alike[fold(text[start:end])].append((start, end, share))
    pooled = [(*spans[0][:2], sum(share for *_, share in spans)) for spans in alike.values()]
    return max(pooled, key=lambda span: span[2], default=None)
