"""R for tables: lists, counts or tests what the likeliest paths reach. Paths that give one answer pool their weight."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import prod
from typing import NamedTuple

from kvmemnet.answer.evidence import Trace, traced
from kvmemnet.answer.guess import Guess
from kvmemnet.memory.steps import key_text, opposite
from kvmemnet.memory.tables.questions import Interpretation, TableMention
from kvmemnet.memory.tables.schema import RARE, Schema
from kvmemnet.query.tables.hops import LIST, TEST
from kvmemnet.query.tables.paths import Path
from kvmemnet.query.tables.walks import Arrival, Nodes, TooFar, Walker, common
from kvmemnet.records import Read

FAINT, NEGLIGIBLE = 0.002, 0.03  # a path is not read below this chance, or this share of the best answer's weight
# A rival of the first answer, or a path with less than this chance, is left unread at a hub of so many slots.
UNLIKELY, RIVAL_SLOTS = 0.1, 300


class Reweighing(NamedTuple):
    """How a path's chance changes once it is known what the path reaches. `python -m tasks calibrate` fits these."""

    onward: float = 1.0  # for each further hop that reaches something, unless it just turns back
    stray: float = 1.0  # if a mention fits nowhere, since a large memory holds many common words as names

    def if_found(self, schema: Schema, mentions: Interpretation, path: Path) -> float:
        """People ask for what is there, so a path that few names could follow is hardly open by chance."""
        is_stray = path.ending == TEST and _share(schema, mentions[1], opposite(path.steps[-1])) < RARE
        shares = (schema.onward(step).get(then, 0) for step, then in pairwise(path.steps) if then != opposite(step))
        return (self.stray if is_stray else 1) * prod(self.onward / max(RARE, share) for share in shares)

    def if_missing(self, schema: Schema, mentions: Interpretation, path: Path) -> float:
        """Nor is a gap in a full column hit by chance."""
        if not mentions or path.condition is not None:
            return self.stray
        return 1 / (1 + RARE - _share(schema, mentions[0], path.steps[0]))


class PathAnswer(NamedTuple):
    answers: list[str]
    hops: list[Nodes]
    cited: Nodes


class Tried(NamedTuple):
    weight: float
    hops: list[Nodes]


def respond(
    schema: Schema,
    interpretations: Sequence[Interpretation],
    paths: Sequence[tuple[float, Path]],
    reweighing: Reweighing,
) -> Guess:
    """The score is the answer's share of the whole weight, which includes that of declining and of unread paths.

    A path that leads nowhere keeps some weight, so a missing fact does not promote the next best answer.
    """
    pooled: dict[frozenset[str], float] = defaultdict(float)
    first_found: dict[frozenset[str], PathAnswer] = {}
    tried, whole = list[Tried](), 1.0  # the chances sum to 1, until they are reweighed
    for chance, path in paths:
        if tried and chance < FAINT:
            continue
        mentions = interpretations[path.interpretation]
        if_found = chance * reweighing.if_found(schema, mentions, path)
        if_missing = chance * reweighing.if_missing(schema, mentions, path)
        if tried and max(if_found, if_missing) < NEGLIGIBLE * max(pooled.values(), default=0):
            continue
        try:
            found = walk_and_answer(
                Walker(schema, RIVAL_SLOTS) if pooled or chance < UNLIKELY else Walker(schema), mentions, path
            )
        except TooFar:
            continue
        if found.answers:
            weight = if_found
        elif found.hops[0]:  # it ended after the first hop
            weight = chance
        else:
            weight = if_missing
        whole += weight - chance
        tried.append(Tried(weight, found.hops))
        if found.answers:
            pooled[frozenset(found.answers)] += weight
            first_found.setdefault(frozenset(found.answers), found)
    if not pooled:
        return Guess([], 0.0, partial(_trace, PathAnswer([], tried[0].hops if tried else [], {}), tried[:1], whole))
    best = max(pooled, key=pooled.__getitem__)
    score = min(1.0, pooled[best] / whole)
    return Guess(first_found[best].answers, score, partial(_trace, first_found[best], tried, whole))


def walk_and_answer(walker: Walker, mentions: Interpretation, path: Path) -> PathAnswer:
    hops, allowed, both_found = walker.walk(mentions, path)
    last = hops[-1]
    if path.ending == LIST:
        spellings = {node.name: arrival.spelling for node, arrival in last.items()}
        return PathAnswer(list(spellings.values()), hops, last)
    if path.ending == TEST:
        met = common(walker.start(mentions[1]), last)
        return PathAnswer(["yes" if met else "no"] if last else [], hops, met or last)
    return PathAnswer([str(len(last))] if last or both_found else [], hops, last or allowed)


def _share(schema: Schema, mention: TableMention, step: int) -> float:
    """Of the names like this one, the share from which a step can be taken."""
    return max(schema.onward(opposite(own)).get(step, 0) for own in mention.steps)


def _trace(found: PathAnswer, tried: list[Tried], whole: float) -> Trace:
    """Each hop shows the slots of every path that was read, with the paths' weights."""
    hops: list[dict[tuple[str, str], float]] = [defaultdict(float) for _ in found.hops]
    for path in tried:
        for weights, nodes in zip(hops, path.hops):
            for slot in dict.fromkeys(map(_slot, nodes.values())):
                weights[slot] += path.weight / whole
    evidence = (fact for arrival in found.cited.values() for fact in arrival.chain)
    return traced(evidence, ([Read(*slot, min(1.0, weight)) for slot, weight in hop.items()] for hop in hops))


def _slot(arrival: Arrival) -> tuple[str, str]:
    """The key and the value by which a node was reached."""
    subject, relation, value = arrival.chain[-1].triple or ("", "", "")
    backwards = arrival.spelling != value
    return key_text(value if backwards else subject, relation, backwards), arrival.spelling
