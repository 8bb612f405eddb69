"""A reader points at the answer in a window of sentences."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kvmemnet.memory.sentences import Slot
from kvmemnet.readers.words import WORD, fold

Reader = Callable[[str], tuple[Tensor, list[tuple[int, int]]]]
LONGEST = 40  # tokens of an answer
CROSSING = 8  # of one that runs over a sentence's end, which may have been an abbreviation


class Span(NamedTuple):
    text: str
    slots: list[Slot]  # those that it lies in; for a span of the title, the slot that was addressed
    margin: float  # the log odds that the window holds an answer
    share: float  # its probability among the window's spans


def read(window: Sequence[Slot], centre: Slot, reader: Reader) -> Span | None:
    text = f"{centre.title}: " if centre.title else ""
    places = []
    for slot in window:
        places.append((len(text), len(text) + len(slot.value)))
        text += f"{slot.value} "
    logits, offsets = reader(text.rstrip())
    if not offsets:
        return None
    scores = logits[1:, :1] + logits[1:, 1] - logits[0].sum()  # first token, last token
    sentence = torch.bucketize(torch.tensor([end for _, end in offsets]), torch.tensor([first for first, _ in places]))
    length = torch.arange(len(offsets)) - torch.arange(len(offsets))[:, None]
    allowed = (length >= 0) & (length < torch.where(sentence == sentence[:, None], LONGEST, CROSSING))
    scores = scores.masked_fill(~allowed, -torch.inf).flatten()
    shares, best = scores.softmax(0).topk(min(20, len(offsets)))
    found = [match.span() for match in WORD.finditer(text)]
    totals: dict[str, float] = Counter()
    spans: dict[str, tuple[int, int]] = {}
    for share, pair in zip(shares.tolist(), best.tolist()):
        start, end = offsets[pair // len(offsets)][0], offsets[pair % len(offsets)][1]
        if inside := [(first, last) for first, last in found if first < end and start < last]:
            start, end = min(start, inside[0][0]), max(end, inside[-1][1])  # a token may be part of a word
            totals[fold(text[start:end])] += share
            spans.setdefault(fold(text[start:end]), (start, end))
    if not totals:
        return None
    answer = max(totals, key=totals.__getitem__)
    start, end = spans[answer]
    slots = [slot for slot, (first, last) in zip(window, places) if first < end and start < last]
    return Span(text[start:end].strip(" ,;:"), slots or [centre], scores.logsumexp(0).item(), totals[answer])
