"""R for tables and triples: the likeliest paths are read, and those that give one answer pool their weight."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import prod
from typing import NamedTuple

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import Guess
from kvmemnet.memory.tables.questions import Case, Mention
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.query.tables.hops import COUNT, LIST, TEST
from kvmemnet.query.tables.paths import Path
from kvmemnet.query.tables.walks import Nodes, TooFar, Walk, common
from kvmemnet.records import Fact, Read

# These three were fitted on validation questions, to make confidence the chance that the whole answer is right.
ONWARD = 4.5  # multiplies a path's weight for each further hop that reaches something, unless it just turns back
STRAY = 0.1  # does so if a second mention fits nowhere, since a large memory holds many common words as names
ODDS = 3
RARE = 0.1  # a share of a sample that may be chance
FAINT, NEGLIGIBLE = 0.002, 0.03  # a path is not read below this chance, or this share of the best answer's weight
RIVAL_SLOTS = 300  # a path that cannot win is left unread at a hub, and counts against the answer


class Outcome(NamedTuple):
    answers: list[str]
    hops: list[Nodes]
    cited: Nodes


def guess(schema: Schema, cases: Sequence[Case], paths: Sequence[tuple[float, Path]]) -> Guess:
    """A path that leads nowhere keeps some weight, so a missing fact does not promote the next best answer."""
    weights: dict[frozenset[str], float] = defaultdict(float)
    outcomes: dict[frozenset[str], Outcome] = {}
    tried: list[tuple[float, list[Nodes]]] = []
    whole = 1.0
    for chance, path in paths:
        if tried and chance < FAINT:
            continue
        case, best = cases[path.case], max(weights.values(), default=0)
        found, missing = chance * _if_found(schema, case, path), chance * _if_missing(schema, case, path)
        if tried and max(found, missing) < NEGLIGIBLE * best:
            continue
        try:
            outcome = follow(Walk(schema, RIVAL_SLOTS) if outcomes or chance < 0.1 else Walk(schema), case, path)
        except TooFar:
            continue
        weight = found if outcome.answers else chance if outcome.hops[0] else missing
        whole += weight - chance
        tried.append((weight, outcome.hops))
        if outcome.answers:
            weights[frozenset(outcome.answers)] += weight
            outcomes.setdefault(frozenset(outcome.answers), outcome)
    if not weights:
        return Guess([], 0.0, partial(_trace, Outcome([], tried[0][1] if tried else [], {}), tried[:1], whole))
    answers = max(weights, key=weights.__getitem__)
    odds = ODDS * weights[answers] / max(whole - weights[answers], 1e-4)
    return Guess(outcomes[answers].answers, odds / (1 + odds), partial(_trace, outcomes[answers], tried, whole))


def _if_found(schema: Schema, case: Case, path: Path) -> float:
    """People ask for what is there, so a path that few names could follow is hardly open by chance."""
    stray = path.ending == TEST and _share(schema, case[1], path.steps[-1] ^ 1) < RARE
    shares = (schema.onward(step).get(then, 0) for step, then in pairwise(path.steps) if then != step ^ 1)
    return STRAY**stray * prod(ONWARD / max(RARE, share) for share in shares)


def _if_missing(schema: Schema, case: Case, path: Path) -> float:
    """Nor is a gap in a full column hit by chance."""
    return 1 / (1 + RARE - _share(schema, case[0], path.steps[0])) if case and path.condition is None else STRAY


def _share(schema: Schema, mention: Mention, step: int) -> float:
    """Of the names like this one, the share from which a step can be taken."""
    return max(schema.onward(own ^ 1).get(step, 0) for own in mention.steps)


def follow(walk: Walk, case: Case, path: Path) -> Outcome:
    nodes, hops = walk.start(case[0]) if case else None, []
    topic, allowed, place, emptied = nodes or {}, Nodes(), -1, False
    if path.condition is not None:  # it narrows the last set of rows that it could, or else the topic
        allowed, alike = walk.take(walk.start(case[1]), path.condition), walk.schema.onward(path.condition)
        place = max((hop for hop, step in enumerate(path.steps, 1) if alike.get(step ^ 1, 0) > RARE), default=0)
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
    """Each hop shows the slots of every path that was read, with the paths' weights."""
    reads: list[dict[tuple[str, str], float]] = [defaultdict(float) for _ in outcome.hops]
    for weight, hops in tried:
        for weights, nodes in zip(reads, hops):
            for slot in dict.fromkeys(map(_slot, nodes.values())):
                weights[slot] += weight / whole
    ranked = [[Read(*slot, min(1.0, hop[slot])) for slot in sorted(hop, key=lambda s: -hop[s])] for hop in reads]
    return Trace(list(dict.fromkeys(fact for _, chain in outcome.cited.values() for fact in chain)), ranked)


def _slot(reached: tuple[str, tuple[Fact, ...]]) -> tuple[str, str]:
    spelling, chain = reached
    subject, relation, value = chain[-1].triple or ("", "", "")
    return f"{subject} {relation}" if spelling == value else f"{value} !{relation}", spelling
