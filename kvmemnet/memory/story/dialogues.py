"""A dialogue as slots: a story whose answers are whole replies. B questions."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from torch import as_tensor

from kvmemnet.memory.story.replies import MOST_BLANKS, ReplyParser, turn_of
from kvmemnet.memory.story.slots import StoryExamples, StorySlots, Targets
from kvmemnet.readers.words import compounds
from kvmemnet.records import Fact, Question


class DialogueSlots(StorySlots):
    def __call__(self, questions: Sequence[Question]) -> "DialogueExamples":
        return DialogueExamples(self, [with_utterance(question) for question in questions])


def with_utterance(question: Question) -> Question:
    """What the user has just said is the last slot, so that a reply can point at its words."""
    context = question.context or ()
    if question.match == "reply" and context and context[-1].text == question.text:
        return question
    return question._replace(context=(*context, Fact(question.text)))


class DialogueExamples(StoryExamples):
    @cached_property
    def _parsed(self) -> list[tuple[int, list[str]]]:
        parser, symbols = ReplyParser(self.slots.lexicon), cache(compounds)
        return [parser.parse(turn_of(question, symbols)) for question in self.questions]

    def targets(self, rows: np.ndarray, first_slot: np.ndarray) -> Targets:
        """The members of an answer are the words that fill its blanks."""
        prints, length = np.zeros((2, len(rows), MOST_BLANKS), np.int64)
        wordings, fillers = zip(*(self._parsed[row] for row in rows))
        for row, words in enumerate(fillers):
            for blank, word in enumerate(words):
                prints[row, blank], length[row, blank] = self.phrase(word)
        ordered, supporting = np.ones(len(rows), bool), np.zeros(first_slot[-1], bool)
        return Targets(*map(as_tensor, (prints, length, ordered, length.sum(1), supporting, wordings)))
