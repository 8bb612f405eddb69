"""R for tables and triples: the likeliest paths are read, and those that give one answer pool their chances.

C cases, S steps, H hops. A score of 0 stands for declining the question.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kvmemnet.answer.guess import Guess, Trace
from kvmemnet.memory.cases import Case
from kvmemnet.memory.schema import Schema
from kvmemnet.memory.walks import Nodes, TooFar, Walk, common
from kvmemnet.query.segments import largest, total
from kvmemnet.query.tables import COUNT, LIST, TEST, H, Scores
from kvmemnet.records import Fact, Read

BEAM = 24
UNANSWERED = 0.1  # the odds that a question asks for what memory lacks
FAINT, NEGLIGIBLE = 0.005, 0.02  # a path is not read below this chance, or this share of the best answer's
RIVAL_SLOTS = 300  # a path that cannot win is left unread at a hub, and counts against the answer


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


class Outcome(NamedTuple):
    answers: list[str]
    hops: list[Nodes]
    cited: Nodes


def guess(schema: Schema, cases: Sequence[Case], paths: Sequence[tuple[float, Path]]) -> Guess:
    """A path that leads nowhere keeps a little of its chance, so a missing fact does not promote the next best."""
    chances: dict[frozenset[str], float] = defaultdict(float)
    outcomes: dict[frozenset[str], Outcome] = {}
    tried: list[tuple[float, list[Nodes]]] = []
    whole = 1.0
    for chance, path in paths:
        if tried and chance < max(FAINT, NEGLIGIBLE * max(chances.values(), default=0)):
            break
        try:
            outcome = follow(
                Walk(schema, RIVAL_SLOTS) if outcomes or chance < 0.1 else Walk(schema), cases[path.case], path
            )
        except TooFar:
            continue
        tried.append((chance, outcome.hops))
        if outcome.answers:
            chances[frozenset(outcome.answers)] += chance
            outcomes.setdefault(frozenset(outcome.answers), outcome)
        else:
            whole -= (1 - UNANSWERED) * chance
    if not chances:
        return Guess([], 0.0, partial(_trace, Outcome([], tried[0][1] if tried else [], {}), tried[:1], 1.0))
    best = max(chances, key=chances.__getitem__)
    return Guess(outcomes[best].answers, min(1.0, chances[best] / whole), partial(_trace, outcomes[best], tried, whole))


def follow(walk: Walk, case: Case, path: Path) -> Outcome:
    nodes, hops = walk.start(case[0]) if case else None, []
    topic, allowed, place, emptied = nodes or {}, Nodes(), -1, False
    if path.condition is not None:  # it narrows the last set of rows that it could, or else the topic
        allowed, alike = walk.take(walk.start(case[1]), path.condition), walk.schema.onward(path.condition)
        place = max((hop for hop, step in enumerate(path.steps, 1) if alike.get(step ^ 1, 0) > 0.1), default=0)
        nodes = common(topic, allowed) if place == 0 else nodes
    for hop, step in enumerate(path.steps, 1):
        nodes = walk.take(nodes, step)
        if hop == 2 and step == path.steps[0] ^ 1 and path.ending not in (COUNT, TEST):
            own = common(topic, nodes)  # "who shares ... with" asks for the others
            nodes = {node: reached for node, reached in nodes.items() if node not in own}
        if hop == place:
            emptied, nodes = bool(nodes and allowed), common(nodes, allowed)
        hops.append(nodes)
    last = hops[-1]
    if path.ending == LIST:
        return Outcome(list({name: spelling for (name, _), (spelling, _) in last.items()}.values()), hops, last)
    if path.ending == TEST:
        met = common(walk.start(case[1]), last)
        return Outcome(["yes" if met else "no"] if last else [], hops, met or last)
    return Outcome([str(len(last))] if last or emptied else [], hops, last or allowed)


def _trace(outcome: Outcome, tried: list[tuple[float, list[Nodes]]], whole: float) -> Trace:
    """Each hop shows the slots of every path that was read, weighted by the paths' chances."""
    reads: list[dict[tuple[str, str], float]] = [defaultdict(float) for _ in outcome.hops]
    for chance, hops in tried:
        for weights, nodes in zip(reads, hops):
            for slot in dict.fromkeys(map(_slot, nodes.values())):
                weights[slot] += chance / whole
    ranked = [[Read(*slot, min(1.0, hop[slot])) for slot in sorted(hop, key=lambda s: -hop[s])] for hop in reads]
    return Trace(list(dict.fromkeys(fact for _, chain in outcome.cited.values() for fact in chain)), ranked)


def _slot(reached: tuple[str, tuple[Fact, ...]]) -> tuple[str, str]:
    spelling, chain = reached
    subject, relation, value = chain[-1].triple or ("", "", "")
    return f"{subject} {relation}" if spelling == value else f"{value} !{relation}", spelling
