"""Judges whether a sentence is of a kind that a story model reads, by a linear classifier on its wording."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.readers.words import words

LONGEST = 40  # words; no sentence that the network was trained on is longer
MARGIN = 1.5  # log odds by which prose or a fact must lead
_MARKS = re.compile(r"[\"“”(:;$€£%@]")


class Verdict(IntEnum):
    PROSE = 0  # or a question outside the model's skills
    DOUBTFUL = 1
    CHATTER = 2  # belongs to a story, but tells nothing that the model follows, or not plainly
    FACT = 3


_UNSURE = {Verdict.PROSE: Verdict.DOUBTFUL, Verdict.FACT: Verdict.CHATTER}


def cues(text: str, known: Collection[str]) -> list[str]:
    """The sentence's marks and its runs of one to three words, with other words blanked. Each starts with its length."""
    shape = ["^", *(w if w in known else "_" if w.isalpha() else "#" for w in words(text)), "$"]
    return [
        *(f"0{mark}" for mark in set(_MARKS.findall(text))),
        *(f"1{a}" for a in shape[1:]),
        *(f"2{a} {b}" for a, b in zip(shape, shape[1:])),
        *(f"3{a} {b} {c}" for a, b, c in zip(shape, shape[1:], shape[2:])),
    ]


class Sieve:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.judge = lexicon, lru_cache(2**16)(self._judge)
        self.known = {cue[1:] for cue in lexicon.cues if cue[0] == "1"}

    def odds(self, text: str) -> list[float]:
        """The log odds of each verdict against prose. All rare cues of one length share their weights."""
        weights = self.lexicon.cues
        return [0, *map(sum, zip(*(weights.get(cue) or weights[cue[0]] for cue in cues(text, self.known))))]

    def _judge(self, text: str) -> Verdict:
        if not self.lexicon.cues:
            return Verdict.FACT
        if len(text.split(maxsplit=LONGEST)) > LONGEST:
            return Verdict.PROSE
        (second, _), (first, verdict) = sorted(zip(self.odds(text), Verdict))[-2:]
        return verdict if first - second >= MARGIN else _UNSURE.get(verdict, verdict)
