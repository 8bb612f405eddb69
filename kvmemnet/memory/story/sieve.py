"""Judges whether a sentence is of a kind that a story model reads, by a linear classifier on its wording."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.readers.words import words

LONGEST = 40  # words; no sentence that the network was trained on is longer
FACT_LEAD, PROSE_LEAD = 1.5, 2.5  # log odds that these verdicts need
_MARKS = re.compile(r"[\"“”(:;$€£%@]")


class Verdict(IntEnum):
    PROSE = 0  # or a question outside the model's skills
    DOUBTFUL = 1
    CHATTER = 2  # belongs to a story, but tells nothing that the model follows, or not plainly
    FACT = 3

    @property
    def is_story(self) -> bool:
        return self >= Verdict.CHATTER


def cues(text: str, known: Collection[str]) -> list[str]:
    """The sentence's marks and its runs of one to three words, unknown words blanked. Each starts with its length."""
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

    def _judge(self, text: str) -> Verdict:
        weights = self.lexicon.cues
        if not weights:
            return Verdict.FACT
        if len(text.split(maxsplit=LONGEST)) > LONGEST:
            return Verdict.PROSE
        # The sums are log odds against prose. All rare cues of one length share their weights.
        doubtful, chatter, fact = map(
            sum, zip(*(weights.get(cue) or weights[cue[0]] for cue in cues(text, self.known)))
        )
        if fact >= max(0, doubtful, chatter) + FACT_LEAD:
            return Verdict.FACT
        story = max(chatter, fact)
        return (
            Verdict.CHATTER if story > max(0, doubtful) else Verdict.DOUBTFUL if story > -PROSE_LEAD else Verdict.PROSE
        )
