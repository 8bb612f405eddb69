"""Reads the slots along a path, hashing again at each step from the names reached."""

from functools import lru_cache
from typing import NamedTuple

from kvmemnet.memory.steps import is_backwards, opposite, relation_of
from kvmemnet.memory.store.store import END
from kvmemnet.memory.tables.questions import Interpretation, TableMention
from kvmemnet.memory.tables.schema import RARE, Schema
from kvmemnet.query.tables.hops import COUNT, TEST
from kvmemnet.query.tables.paths import Path
from kvmemnet.readers.words import NameKey, name_key
from kvmemnet.records import Fact, RowKey

_name = lru_cache(100_000)(name_key)


class Node(NamedTuple):
    """A value, or a row of a table: rows with one name are different nodes."""

    name: NameKey
    row: RowKey | None


class Arrival(NamedTuple):
    spelling: str
    chain: tuple[Fact, ...]  # the facts that lead there


Nodes = dict[Node, Arrival]


class Walked(NamedTuple):
    hops: list[Nodes]
    allowed: Nodes  # by the condition
    both_found: bool  # the path and the condition both reached something, whether or not anything is left


class TooFar(Exception):
    """A step would read more slots than the walker allows."""


class Walker(NamedTuple):
    schema: Schema
    most: int = END  # slots for a step

    def walk(self, mentions: Interpretation, path: Path) -> Walked:
        nodes = self.start(mentions[0]) if mentions else None
        topic, allowed, narrowed_at, both_found = nodes or {}, Nodes(), None, False
        if path.condition is not None:
            allowed = self.take(self.start(mentions[1]), path.condition)
            narrowed_at = self._narrowed_at(path.steps, path.condition)
            if narrowed_at == 0:
                nodes = common(topic, allowed)
        hops = []
        for hop, step in enumerate(path.steps, 1):
            nodes = self.take(nodes, step)
            turned_back = hop == 2 and step == opposite(path.steps[0])
            if turned_back and path.ending not in (COUNT, TEST):  # "who shares ... with" asks for the others
                own = common(topic, nodes)
                nodes = {node: arrival for node, arrival in nodes.items() if node not in own}
            if hop == narrowed_at:
                both_found, nodes = bool(nodes and allowed), common(nodes, allowed)
            hops.append(nodes)
        return Walked(hops, allowed, both_found)

    def start(self, mention: TableMention) -> Nodes:
        nodes = {Node((mention.name, mention.marks), None): Arrival(mention.name, ())}
        return nodes if mention.via is None else self._read(nodes, mention.via, backwards=True)

    def take(self, nodes: Nodes | None, step: int) -> Nodes:
        """Where one step leads from these nodes, or with None, from anywhere. A column of ids leads to their rows."""
        column = relation_of(step)
        if (ids := self.schema.joins.get(column)) is None:
            return self._read(nodes, column, is_backwards(step))
        if is_backwards(step):
            return self._read(nodes and self._read(nodes, ids, backwards=False), column, backwards=True)
        return self._read(self._read(nodes, column, backwards=False), ids, backwards=True)

    def _narrowed_at(self, steps: tuple[int, ...], condition: int) -> int:
        """A condition narrows the last hop that reaches rows of its kind, or else the topic, which is hop 0."""
        from_allowed = self.schema.onward(condition)
        return max((hop for hop, step in enumerate(steps, 1) if from_allowed.get(opposite(step), 0) > RARE), default=0)

    def _read(self, nodes: Nodes | None, number: int, backwards: bool) -> Nodes:
        relation, memory = self.schema.relations[number], self.schema.memory
        if nodes is None:
            facts = memory.sample(relation, self.most)
        else:
            # A value, and another table, know a row only by its name.
            table = None if backwards else relation.table
            nodes = {Node(name, row if row and row.table == table else None): at for (name, row), at in nodes.items()}
            facts = memory.follow({folded for (folded, _), _ in nodes}, relation, backwards, self.most)
        if len(facts) >= self.most:
            raise TooFar
        found: Nodes = {}
        for fact in facts:
            (here, there), row = fact.ends(backwards), None if fact.title is None else fact.row_key
            if before := Arrival("", ()) if nodes is None else _arrival(nodes, _name(here), row):
                found.setdefault(Node(_name(there), row if backwards else None), Arrival(there, (*before.chain, fact)))
        return found


def _arrival(nodes: Nodes, name: NameKey, row: RowKey | None) -> Arrival | None:
    return nodes.get(Node(name, row)) or nodes.get(Node(name, None))


def common(nodes: Nodes, allowed: Nodes) -> Nodes:
    """The nodes that both hold, with the facts that lead there from each side."""
    named, both = {node.name: node for node in nodes}, Nodes()
    for node, (spelling, chain) in allowed.items():
        twin = node if node in nodes else named.get(node.name)
        if twin and not _are_other_rows(twin, node):
            both[twin if twin.row else node] = Arrival(spelling, nodes[twin].chain + chain)
    return both


def _are_other_rows(one: Node, other: Node) -> bool:
    """Of one table."""
    return bool(one.row and other.row and one.row != other.row and one.row.table == other.row.table)
