"""Scores whole paths through a schema from the scores of their steps, and finds the likeliest.

C cases, S steps, H hops. A score of 0 stands for declining the question.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kvmemnet.memory.tables.questions import Case
from kvmemnet.query.segments import largest, total
from kvmemnet.query.tables.hops import TEST, H, Scores

BEAM = 12


class Path(NamedTuple):
    case: int
    steps: tuple[int, ...]
    ending: int
    condition: int | None = None  # the step from the second mention

    def among(self, relations: Sequence[int]) -> "Path":
        """With its steps renumbered from the relations that a question considered to the schema's."""
        *steps, condition = (2 * relations[step // 2] + step % 2 for step in (*self.steps, self.condition or 0))
        return self._replace(steps=tuple(steps), condition=None if self.condition is None else condition)


def path_scores(scores: Scores, paths: Sequence[Path]) -> Tensor:
    case, last, ending = torch.tensor([(path.case, len(path.steps) - 1, path.ending) for path in paths]).T
    steps = torch.tensor([(path.steps + path.steps[-1:] * H)[:H] for path in paths])
    condition, hop = torch.tensor([-1 if p.condition is None else p.condition for p in paths]), torch.arange(H - 1)
    moves = scores.moves[case[:, None], hop, steps[:, :-1], steps[:, 1:]] * (hop < last[:, None])
    ends = scores.ends[case, last, steps[:, -1], ending] + scores.condition[case, condition] * (condition >= 0)
    return scores.first[case, steps[:, 0]] + moves.sum(1) + ends


def log_totals(scores: Scores, owner: Tensor, count: int) -> Tensor:
    """For each question, the log of the summed weight of all its paths and of declining."""
    ways = [scores.first]
    for hop in range(H - 1):
        ways.append((ways[-1][:, :, None] + scores.moves[:, hop]).logsumexp(1))
    cases = (torch.stack(ways, 1)[..., None] + scores.ends).flatten(1).logsumexp(1)
    top = largest(cases.detach(), owner, count, 0)
    return top + (total((cases - top[owner]).exp(), owner, count) + (-top).exp()).log()


def likeliest(scores: Scores, cases: Sequence[Case], log_total: float) -> list[tuple[float, Path]]:
    """One question's best paths, each with its chance, by a beam search."""
    first, moves, ends, condition = (part.numpy() for part in scores)
    ahead = [ends[:, -1].max(2)]  # the best that can follow each step, which makes the search exact
    for hop in reversed(range(H - 1)):
        ahead.insert(0, np.maximum(ends[:, hop].max(2), (moves[:, hop] + ahead[0][:, None]).max(2)))
    case, steps, sums = np.arange(len(first)), np.zeros((len(first), 0), int), first - log_total
    found = []
    for hop in range(H):
        row, step = _best(sums + ahead[hop][case])
        case, steps, so_far = case[row], np.column_stack([steps[row], step]), sums[row, step]
        chances = np.exp(so_far[:, None] + ends[case, hop, step])
        for row, ending in zip(*_best(chances)):
            chance, path = float(chances[row, ending]), Path(int(case[row]), tuple(steps[row].tolist()), int(ending))
            if len(cases[path.case]) < 2 or ending == TEST:
                found.append((chance, path))
            else:
                shares = np.exp(condition[path.case])
                found += [(chance * float(shares[s]), path._replace(condition=int(s))) for s in shares.argsort()[-2:]]
        if hop < H - 1:
            sums = so_far[:, None] + moves[case, hop, step]
    return sorted(found, key=lambda pair: -pair[0])[:BEAM]


def _best(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.divmod(np.argsort(-table, axis=None, kind="stable")[:BEAM], table.shape[1])
