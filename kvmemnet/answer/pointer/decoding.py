"""Turns a pointer's chances into answers, one member a step. B questions, M mentions, L labels."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.segments import best, sums, total

STOP = 0  # the label that ends an answer
NO_MENTION = -1
BEST_PHRASE, BEST_LABEL = range(2)
MOST_MEMBERS = 1000


class Phrases(NamedTuple):
    """The likeliest phrase that begins at each mention."""

    owner: Tensor  # M -> B
    length: Tensor  # M
    chance: Tensor  # M: that it ends just there
    prints: Tensor  # M

    @classmethod
    def of(cls, batch: StoryBatch, goes_on: Tensor) -> "Phrases":
        """A phrase ends at the first token that is unlikely to go on."""
        first, stops = batch.told.token, (goes_on < 0).nonzero()[:, 0]
        length = stops[torch.searchsorted(stops, first)] - first + 1
        chance = sums(F.logsigmoid(goes_on.abs()), first, first + length).exp()
        prints = batch.prints[torch.arange(len(first)) + length] - batch.prints[:-1]
        return cls(batch.owner[batch.told.holder], length, chance, prints)


class Member(NamedTuple):
    """What one step adds to each answer."""

    mention: Tensor  # B: where the member begins, or NO_MENTION
    label: Tensor  # B: the member if it is a label, or else STOP
    chance: Tensor  # B
    spread: Tensor  # M: the chance of every phrase
    chosen: Tensor  # M: the phrases that spell the member


def decode(
    chances: Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]],
    phrases: Phrases,
    label_prints: Tensor,
    count: int,
    longest: int,
) -> Iterator[Member]:
    """Greedy steps until every answer has stopped. `chances` takes the step and what has been said so far."""
    owner, rows, going = phrases.owner, torch.arange(count), torch.ones(count, dtype=torch.bool)
    said, said_labels = torch.zeros(len(owner), dtype=torch.bool), torch.zeros(count, len(label_prints)).bool()
    for step in range(MOST_MEMBERS):
        spread, labels = chances(step, said, said_labels)
        spread = spread * phrases.chance
        # The best phrase and the best label compete, each with the chance of all else that spells the same.
        mention, label = best(spread, owner, count), labels.argmax(1)
        rivals = torch.stack([_of_mention(phrases.prints, mention), label_prints[label]], 1)  # B, 2
        same, same_labels = phrases.prints[:, None] == rivals[owner], label_prints == rivals[..., None]
        summed = total(spread[:, None] * same, owner, count) + (same_labels * labels[:, None]).sum(2)
        chance, winner = summed.max(1)
        is_label = (winner == BEST_LABEL) | (mention == NO_MENTION)

        goes = going & ~(is_label & (label == STOP))
        if step > longest:  # only an ordered answer repeats itself, and none was so long
            goes &= ~torch.where(is_label, said_labels[rows, label], _of_mention(said, mention))
        mention, label = mention.where(goes & ~is_label, NO_MENTION), label.where(goes & is_label, STOP)
        chosen = same[:, BEST_PHRASE] & (mention != NO_MENTION)[owner]
        yield Member(mention, label, chance.where(going, 1), spread * going[owner], chosen)

        if not (going := goes).any():
            return
        said = said | same.gather(1, winner[owner, None])[:, 0]
        said_labels = said_labels | same_labels[rows, winner]


def _of_mention(values: Tensor, mention: Tensor) -> Tensor:
    """Zero for NO_MENTION."""
    return F.pad(values, (0, 1))[mention]


def joint_chance(steps: list[Member], owner: Tensor) -> Tensor:
    """The product of the steps' chances. Chance spent on a member that came later is no doubt about the set."""
    product, later = torch.ones_like(steps[0].chance), torch.zeros_like(steps[0].chosen)
    for step in reversed(steps):
        product *= (step.chance + total(step.spread * (later & ~step.chosen), owner, len(product))).clamp(max=1)
        later |= step.chosen
    return product
