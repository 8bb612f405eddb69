"""Which G, O and R make up each network, for each kind of memory."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import nn

from kvmemnet.answer.candidates import Candidates
from kvmemnet.answer.confidence import Calibration
from kvmemnet.answer.entities import EntitySet
from kvmemnet.answer.pointer.pointing import Pointer
from kvmemnet.answer.replies import Replies
from kvmemnet.memory.counting import learn_lexicon
from kvmemnet.memory.graph.batches import GraphSlots
from kvmemnet.memory.graph.lexicon import learn_graph_lexicon
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.paper.batches import BagSlots
from kvmemnet.memory.paper.dictionary import dictionary, story_dictionary
from kvmemnet.memory.story.dialogues import DialogueSlots
from kvmemnet.memory.story.replies import learn_dialogue_lexicon
from kvmemnet.memory.story.slots import StorySlots
from kvmemnet.query.graph.hops import GraphHops
from kvmemnet.query.paper import KeyValueHops
from kvmemnet.query.story.hops import StoryHops
from kvmemnet.records import Fact, Kind, Question
from kvmemnet.settings import Settings


class Examples(Protocol):
    """Questions with their slots, ready to be drawn in batches."""

    sizes: np.ndarray  # roughly the slots that each question reads

    def batch(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> Any:
        """With a random generator the batch is for training, and holds the answers."""


Slots = Callable[[Sequence[Question]], Examples]


class Design(NamedTuple):
    lexicon: Callable[[Sequence[Question], Sequence[Fact], Lexicon], Lexicon]  # extends the one given
    slots: Callable[[Lexicon, Settings, Sequence[Fact]], Slots]  # G
    query: Callable[[Lexicon, Settings], nn.Module]  # O: batch -> output
    answer: Callable[[Lexicon, Settings], nn.Module]  # R: (batch, output) -> guesses; `loss` gives one a question
    steps: Callable[[int], int]  # training steps for a number of questions
    preset: Mapping[str, Any] = {}  # settings that differ from the defaults
    calibration: Calibration = Calibration()  # of its scores, before validation has a say


def story_steps(questions: int) -> int:
    """A large set needs fewer for its size, as less of the run goes on unlearning what was learned by heart."""
    root = questions**0.5
    return round(max(500, min(20 * root, 2800), 15 * root))


def graph_design(kind: Kind, most_steps: int) -> Design:
    return Design(
        partial(learn_graph_lexicon, kind),
        partial(GraphSlots, kind),
        GraphHops,
        EntitySet,
        lambda questions: min(most_steps, max(400, round(20 * questions**0.5))),
        {"hops": 3, "batch": 64, "rate": 6e-3, "word_dropout": 0.1},
        Calibration.raising(10),  # a walk's score is a product of many gates, and so runs low
    )


# The paper answers every question, and its figures count every answer.
PAPER = {"rate": 0.02, "matrix_rate": 3e-3, "decay": 0.03, "min_confidence": 0.0}


def paper_slots(lexicon: Lexicon, settings: Settings, memory: Sequence[Fact], story: bool = False) -> BagSlots:
    if not settings.vectors:
        return BagSlots(lexicon, settings, memory, story)
    from kvmemnet.networks.pretrained import Vectors  # slow to import

    return BagSlots(lexicon, settings, memory, story, Vectors())


def paper_design(**preset: Any) -> Design:
    return Design(
        dictionary,
        paper_slots,
        KeyValueHops,
        Candidates,
        lambda questions: min(2000, max(300, round(10 * questions**0.5))),
        PAPER | {"hops": 2, "width": 128} | preset,
    )


DESIGNS: dict[tuple[str, Kind], Design] = {
    ("symbolic", "story"): Design(
        learn_lexicon,
        StorySlots,
        StoryHops,
        Pointer,
        story_steps,
        {"decay": 0.55, "word_dropout": 0.01, "focus": 1.0, "pronouns": False, "chains": True},
    ),
    ("symbolic", "triples"): graph_design("triples", 2000),
    ("symbolic", "document"): graph_design("document", 6000),
    ("paper", "story"): Design(
        story_dictionary,
        partial(paper_slots, story=True),
        partial(KeyValueHops, story=True),
        Candidates,
        lambda questions: max(500, round(50 * questions**0.5)),
        PAPER | {"hops": 3, "heads": 2, "score": "bilinear", "word_dropout": 0.002},
    ),
    ("paper", "triples"): paper_design(),
    ("paper", "document"): paper_design(slots="window-centre-title", batch=64),
}
DIALOGUE = Design(
    learn_dialogue_lexicon,
    DialogueSlots,
    StoryHops,
    Replies,
    lambda questions: max(300, round(10 * questions**0.5)),
    {"decay": 0.2, "word_dropout": 0.01, "focus": 1.0, "pronouns": False},
)


def design_of(settings: Settings, kind: Kind) -> Design:
    if settings.replies and (settings.network, kind) == ("symbolic", "story"):
        return DIALOGUE
    return DESIGNS[settings.network, kind]
