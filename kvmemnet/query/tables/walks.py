"""Reads slots along a path of steps, hashing again at each from the names reached."""

from functools import lru_cache
from typing import NamedTuple

from kvmemnet.memory.store.store import END
from kvmemnet.memory.tables.questions import Mention
from kvmemnet.memory.tables.schema import Schema
from kvmemnet.readers.words import NameKey, name_key
from kvmemnet.records import Fact, RowKey

Node = tuple[NameKey, RowKey | None]  # a value, or a row of a table: rows with one name are different nodes
Nodes = dict[Node, tuple[str, tuple[Fact, ...]]]  # each with its spelling, and the facts that lead to it
_name = lru_cache(100_000)(name_key)


class TooFar(Exception):
    """A step would read more slots than the walk allows."""


class Walk(NamedTuple):
    schema: Schema
    most: int = END  # slots for a step

    def start(self, mention: Mention) -> Nodes:
        nodes: Nodes = {((mention.name, mention.marks), None): (mention.name, ())}
        return nodes if mention.via is None else self._read(nodes, mention.via, True)

    def take(self, nodes: Nodes | None, step: int) -> Nodes:
        """Where one step leads from these nodes, or with None, from anywhere. A column of ids leads to their rows."""
        number, reverse = divmod(step, 2)
        if (key := self.schema.joins.get(number)) is None:
            return self._read(nodes, number, bool(reverse))
        if reverse:
            return self._read(nodes and self._read(nodes, key, False), number, True)
        return self._read(self._read(nodes, number, False), key, True)

    def _read(self, nodes: Nodes | None, number: int, reverse: bool) -> Nodes:
        relation, memory = self.schema.relations[number], self.schema.memory
        if nodes is None:
            facts = memory.sample(relation, self.most)
        else:
            # A value, and another table, know a row only by its name.
            table = None if reverse else relation.table
            nodes = {(name, row if row and row.table == table else None): at for (name, row), at in nodes.items()}
            facts = memory.follow({name[0] for name, _ in nodes}, relation, reverse, self.most)
        if len(facts) >= self.most:
            raise TooFar
        found: Nodes = {}
        for fact in facts:
            subject, _, value = fact.triple or ("", "", "")
            here, there = (_name(value), subject) if reverse else (_name(subject), value)
            row = None if fact.title is None else fact.row_key
            if before := ("", ()) if nodes is None else nodes.get((here, row)) or nodes.get((here, None)):
                found.setdefault((_name(there), row if reverse else None), (there, (*before[1], fact)))
        return found


def common(nodes: Nodes, allowed: Nodes) -> Nodes:
    """The nodes that both hold, with the facts that lead there from each side."""
    named, both = {node[0]: node for node in nodes}, Nodes()
    for node, (spelling, chain) in allowed.items():
        twin = node if node in nodes else named.get(node[0])
        if twin and (twin == node or not twin[1] or not node[1] or twin[1].table != node[1].table):
            both[twin if twin[1] else node] = spelling, nodes[twin][1] + chain
    return both
