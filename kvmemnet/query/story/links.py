"""The links along which a chain is followed. A link joins two names of one sentence, or a name to itself.

Each of three heads has its own places, and a link leads each head from one of its places to another:

- ANY_ORDER stands at a symbol, and may take a link from any sentence that names it.
- FORWARDS stands at a mention, and goes on to the next mention of whichever name its link led to.
- BACKWARDS goes on to the previous one.

Every sentence, and the question, also mentions the scene. So events that name nobody follow one another too.
B questions, N slots, K tokens, Y symbols, M mentions, Q the question's mentions, L links, P distinct pairs of tokens.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kvmemnet.memory.story.slots import StoryBatch
from kvmemnet.query.segments import runs, starts_of

ANY_ORDER, FORWARDS, BACKWARDS = HEADS = range(3)
REACH = 6  # names of a sentence beyond this many apart get no link, or a long one would have too many
RANKS = 5  # the first three names of a question, the others, and the scene
NOWHERE = 0  # the place past the end of a chain
SCENE = -1  # in place of one of the batch's mentions


class Names(NamedTuple):
    """Mentions of names and of the scene, sentence by sentence. The scene's token is K plus its wording's number."""

    mention: Tensor  # M -> the batch's mentions, or SCENE
    token: Tensor  # M
    symbol: Tensor  # M: the scenes come after the Y symbols
    holder: Tensor  # M -> N, or for the question's mentions -> B


class Links(NamedTuple):
    told: Names
    asked: Names
    rank: Tensor  # Q: see RANKS
    named: Tensor  # B, RANKS - 1 -> the batch's mentions: where the story first has the question's names, or SCENE
    start: Tensor  # Q, HEADS: the place at which each head would start from this mention
    source: Tensor  # L -> M
    target: Tensor  # L -> M
    owner: Tensor  # L -> B
    leaves: Tensor  # L, HEADS: places
    arrives: Tensor  # L, HEADS
    pair: Tensor  # L -> P
    pairs: Tensor  # P, 2: tokens
    symbols: int
    places: int


def at_symbol(symbol: Tensor) -> Tensor:
    """The place of a symbol."""
    return 1 + symbol


def links_of(batch: StoryBatch, is_name: Tensor, chosen: Tensor) -> Links:
    """`is_name` has a row for each word of the vocabulary. Only the `chosen` questions (B) get links."""
    told, asked = _told(batch, is_name, chosen), _asked(batch, is_name, chosen)
    source, target = _neighbours(told, len(batch.slot))
    symbols, count = len(batch.symbol_owner) + len(chosen), len(told.symbol)

    # Places are numbered after NOWHERE: the symbols, the mentions going forwards, and the mentions going backwards.
    forwards, backwards = 1 + symbols + torch.arange(2 * count).view(2, count)
    following, first = _next_of_symbol(told.symbol, forwards, symbols)
    preceding, last = _next_of_symbol(told.symbol.flip(0), backwards.flip(0), symbols)
    moves_on = told.symbol[source] != told.symbol[target]
    onward = at_symbol(told.symbol[target]).where(moves_on, NOWHERE)

    token_count = len(batch.sentences.word) + len(batch.sentences.starts)
    pairs, pair = (told.token[source] * token_count + told.token[target]).unique(return_inverse=True)
    place_in_question = torch.arange(len(asked.holder)) - starts_of(asked.holder, len(chosen))[asked.holder]
    rank = place_in_question.clamp(max=RANKS - 2).where(asked.mention != SCENE, RANKS - 1)
    mention_at = F.pad(told.mention, (1 + symbols, 0), value=SCENE)  # each place going forwards
    named = torch.full((len(chosen), RANKS), SCENE).index_put_((asked.holder, rank), mention_at[first[asked.symbol]])
    return Links(
        told=told,
        asked=asked,
        rank=rank,
        named=named[:, :-1],
        start=torch.stack([at_symbol(asked.symbol), first[asked.symbol], last[asked.symbol]], 1),
        source=source,
        target=target,
        owner=batch.owner[told.holder[source]],
        leaves=torch.stack([at_symbol(told.symbol[source]), forwards[source], backwards[source]], 1),
        arrives=torch.stack([onward, following[target], preceding.flip(0)[target]], 1),
        pair=pair,
        pairs=torch.stack([pairs // token_count, pairs % token_count], 1),
        symbols=symbols,
        places=1 + symbols + 2 * count,
    )


def _told(batch: StoryBatch, is_name: Tensor, chosen: Tensor) -> Names:
    slots = chosen[batch.owner]
    return _with_scenes(batch, batch.told, is_name, slots, batch.slot, batch.owner)


def _asked(batch: StoryBatch, is_name: Tensor, chosen: Tensor) -> Names:
    asked = batch.asked._replace(holder=batch.asked.holder - len(batch.slot))
    return _with_scenes(batch, asked, is_name, chosen, batch.question, torch.arange(len(chosen)))


def _with_scenes(
    batch: StoryBatch, words: tuple[Tensor, ...], is_name: Tensor, chosen: Tensor, wording: Tensor, owner: Tensor
) -> Names:
    """The names among the words of the chosen sentences, each sentence closed by its scene."""
    token, symbol, holder = words
    mention = (is_name[batch.sentences.word[token]] & chosen[holder]).nonzero()[:, 0]
    sentence = chosen.nonzero()[:, 0]
    names = Names(mention, token[mention], symbol[mention], holder[mention])
    scene_token, scene_symbol = len(batch.sentences.word) + wording[sentence], len(batch.symbol_owner) + owner[sentence]
    scenes = Names(torch.full_like(sentence, SCENE), scene_token, scene_symbol, sentence)
    order = torch.cat([names.holder, scenes.holder]).argsort(stable=True)
    return Names(*(torch.cat(both)[order] for both in zip(names, scenes)))


def _neighbours(told: Names, slots: int) -> tuple[Tensor, Tensor]:
    """Each mention with those of its sentence. No name leads to the scene, which would join everything."""
    starts, here, is_scene = starts_of(told.holder, slots), torch.arange(len(told.holder)), told.mention == SCENE
    first, scene = starts[told.holder], starts[told.holder + 1] - 1
    begin = first.maximum(here - REACH).where(~is_scene, first)
    end = scene.minimum(here + REACH + 1).where(~is_scene, scene + 1)
    target, source = runs(begin, end - begin)
    return source, target


def _next_of_symbol(symbol: Tensor, place: Tensor, symbols: int) -> tuple[Tensor, Tensor]:
    """The place of the next mention of the same symbol after each, and of each symbol's first."""
    ordered, order = symbol.sort(stable=True)
    is_first = ordered != F.pad(ordered, (1, 0), value=-1)[:-1]
    following = torch.empty_like(place).index_put_((order,), place[order].where(~is_first, NOWHERE).roll(-1))
    first = torch.full((symbols,), NOWHERE).index_put_((ordered[is_first],), place[order][is_first])
    return following, first
