"""Questions about tables as padded tensors, each beside the keys that it considers.

B questions, T words, R relations, S = 2R steps, I interpretations, E the pretrained embedder's width.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, as_tensor

from kvmemnet.memory.names import is_inside
from kvmemnet.memory.steps import opposite, steps_of
from kvmemnet.memory.tables.questions import Interpretation, TableMention, TableQuestion

PADDING, PLAIN, TOPIC, SECOND = ROLES = range(4)  # of a token
MENTION_TRAITS = 7


class TableBatch(NamedTuple):
    words: Tensor  # B, T, E
    flags: Tensor  # B, T, FLAGS
    senses: Tensor  # B, R, SENSES, E
    traits: Tensor  # B, R, TRAITS
    spelt: Tensor  # B, T, R: how much of a word begins a word of the relation's name
    real: Tensor  # B, R: false for padding
    onward: Tensor  # B, S, S: the share of what one step reaches from which another can be taken
    owner: Tensor  # I -> B
    places: Tensor  # I, T: where each word goes once a mention is one token
    roles: Tensor  # I, T: of each such token
    mentions: Tensor  # I, 2, MENTION_TRAITS: of the topic and the second mention; zeros where there is none
    starts: Tensor  # I, 2, S: the share of names like the mention from which each step can be taken


def table_batch(questions: Sequence[TableQuestion], interpretations: Sequence[Sequence[Interpretation]]) -> TableBatch:
    senses, traits, onward = zip(*(q.schema.view(tuple(q.relations)) for q in questions))
    spelt = (np.stack([q.schema.spelt(word) for word in q.words])[:, q.relations] for q in questions)
    owner = [row for row, own in enumerate(interpretations) for _ in own]
    each = [(questions[row], mentions, onward[row]) for row, own in enumerate(interpretations) for mentions in own]
    places, roles = zip(*(_tokens(question, mentions) for question, mentions, _ in each))
    return TableBatch(
        words=_padded(q.schema.embed(q.words) for q in questions),
        flags=_padded(q.flags for q in questions),
        senses=_padded(senses),
        traits=_padded(traits),
        spelt=_padded(spelt),
        real=_padded(np.ones(len(q.relations), bool) for q in questions),
        onward=_padded(onward),
        owner=as_tensor(owner),
        places=_padded(places, fill=max(map(len, places))),  # which is no token's place
        roles=_padded(roles, fill=PADDING),
        mentions=_padded(_traits(question, mentions) for question, mentions, _ in each),
        starts=_padded(_starts(*one) for one in each),
    )


def _tokens(question: TableQuestion, mentions: Interpretation) -> tuple[np.ndarray, np.ndarray]:
    """Each word's token, and each token's role."""
    begins_token = np.ones(len(question.words), np.int64)
    for mention in mentions:
        begins_token[mention.start + 1 : mention.end] = 0
    places, roles = begins_token.cumsum() - 1, np.full(len(question.words), PADDING)
    roles[: begins_token.sum()] = PLAIN
    for role, mention in zip((TOPIC, SECOND), mentions):
        roles[places[mention.start]] = role
    return places, roles


def _traits(question: TableQuestion, mentions: Interpretation) -> np.ndarray:
    traits = np.zeros((2, MENTION_TRAITS), np.float32)
    for row, mention in zip(traits, mentions):
        row[:] = _traits_of(question, mention)
    return traits


def _traits_of(question: TableQuestion, mention: TableMention) -> list[float]:
    said = " ".join(question.words[mention.start : mention.end])
    is_there, length = 1, min(mention.end - mention.start, 4) / 2
    is_shortened, is_inflected = said != mention.name and said in mention.name, said not in mention.name
    inside, is_id = is_inside(mention, question.mentions), mention.via is not None
    return [is_there, length, inside, mention.is_subject, is_id, is_shortened, is_inflected]


def _starts(question: TableQuestion, mentions: Interpretation, onward: np.ndarray) -> np.ndarray:
    """Names like a mention are those reached by the opposites of its steps."""
    place = {step: place for place, step in enumerate(steps_of(question.relations))}
    starts = np.zeros((2, len(place)), np.float32)
    for row, mention in zip(starts, mentions):
        arrivals = [place[opposite(step)] for step in mention.steps if step in place]
        row[:] = onward[arrivals].max(0, initial=0)
    return starts


def _padded(parts: Iterable[np.ndarray], fill: int = 0) -> Tensor:
    arrays = list(parts)
    shape = [max(sizes) for sizes in zip(*(array.shape for array in arrays))]
    stacked = np.full((len(arrays), *shape), fill, arrays[0].dtype)
    for row, array in zip(stacked, arrays):
        row[tuple(map(slice, array.shape))] = array
    return as_tensor(stacked)
