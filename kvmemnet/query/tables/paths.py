"""Scores whole paths through a schema from the scores of their steps, and finds the likeliest.

I interpretations, S steps, H hops. A score of 0 stands for declining the question.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kvmemnet.memory.steps import steps_of
from kvmemnet.memory.tables.questions import Interpretation
from kvmemnet.query.segments import log_sum_exp
from kvmemnet.query.tables.hops import TEST, H, Scores

BEAM = 12
CONDITIONS = 2  # steps from a second mention that are tried for each path
NO_STEP = -1


class Path(NamedTuple):
    interpretation: int
    steps: tuple[int, ...]
    ending: int
    condition: int | None = None  # the step from the second mention

    def among(self, relations: list[int]) -> "Path":
        """With its steps renumbered from the relations that a question considered to the schema's."""
        in_schema = steps_of(relations)
        condition = None if self.condition is None else in_schema[self.condition]
        return self._replace(steps=tuple(in_schema[step] for step in self.steps), condition=condition)


def path_scores(scores: Scores, paths: Sequence[Path]) -> Tensor:
    row, last, ending = torch.tensor([(path.interpretation, len(path.steps) - 1, path.ending) for path in paths]).T
    steps = torch.tensor([(path.steps + path.steps[-1:] * H)[:H] for path in paths])  # padded with the last step
    condition = torch.tensor([NO_STEP if path.condition is None else path.condition for path in paths])
    hop = torch.arange(H - 1)
    moves = scores.moves[row[:, None], hop, steps[:, :-1], steps[:, 1:]] * (hop < last[:, None])
    ends = scores.ends[row, last, steps[:, -1], ending] + scores.condition[row, condition] * (condition != NO_STEP)
    return scores.first[row, steps[:, 0]] + moves.sum(1) + ends


def log_totals(scores: Scores, owner: Tensor, count: int) -> Tensor:
    """For each question, the log of the summed weight of all its paths and of declining, by the forward algorithm."""
    arrivals = [scores.first]
    for hop in range(H - 1):
        arrivals.append((arrivals[-1][:, :, None] + scores.moves[:, hop]).logsumexp(1))
    each = (torch.stack(arrivals, 1)[..., None] + scores.ends).flatten(1).logsumexp(1)  # I
    return log_sum_exp(each, owner, count, extra=torch.zeros(count))


def likeliest(scores: Scores, interpretations: Sequence[Interpretation], log_total: float) -> list[tuple[float, Path]]:
    """One question's best paths, each with its chance."""
    found = []
    for chance, path in _beam_search(scores, log_total):
        if len(interpretations[path.interpretation]) < 2 or path.ending == TEST:
            found.append((chance, path))
        else:
            shares = np.exp(scores.condition[path.interpretation].numpy())
            steps = shares.argsort()[-CONDITIONS:].tolist()
            found += [(chance * float(shares[step]), path._replace(condition=step)) for step in steps]
    return sorted(found, key=lambda pair: -pair[0])[:BEAM]


def _beam_search(scores: Scores, log_total: float) -> Iterator[tuple[float, Path]]:
    """The best paths of each length."""
    first, moves, ends, _ = (part.numpy() for part in scores)
    ahead = [ends[:, -1].max(2)]  # the best that can follow each step, which makes the search exact
    for hop in reversed(range(H - 1)):
        ahead.insert(0, np.maximum(ends[:, hop].max(2), (moves[:, hop] + ahead[0][:, None]).max(2)))
    # The beam has a row for each path so far: its interpretation, its steps, and its score with each next step.
    owner, steps, extended = np.arange(len(first)), np.zeros((len(first), 0), int), first - log_total
    for hop in range(H):
        kept, step = _best(extended + ahead[hop][owner])
        owner, steps, so_far = owner[kept], np.column_stack([steps[kept], step]), extended[kept, step]
        chances = np.exp(so_far[:, None] + ends[owner, hop, step])
        for row, ending in zip(*_best(chances)):
            yield float(chances[row, ending]), Path(int(owner[row]), tuple(steps[row].tolist()), int(ending))
        if hop < H - 1:
            extended = so_far[:, None] + moves[owner, hop, step]


def _best(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the highest entries."""
    return np.divmod(np.argsort(-table, axis=None, kind="stable")[:BEAM], table.shape[1])
