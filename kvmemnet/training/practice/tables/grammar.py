"""English for a path through a world, composed from the wording of its columns and the forms of wording.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from kvmemnet.readers.words import relation_words
from kvmemnet.training.practice.tables.worlds import Column, Kind, World

WH = {"person": "<who|who|who|which person|what>", "place": "<where|what|what>", "date": "<when|what|what>"}
CLASSES = {"type", "kind", "category", "class", "style"}
SMALL = {"the", "a", "is", "are", "was", "did", "does", "that"}


class Step(NamedTuple):
    column: Column
    reverse: bool

    @property
    def origin(self) -> Kind:
        return self.column.value if self.reverse else self.column.subject

    @property
    def end(self) -> Kind:
        return self.column.subject if self.reverse else self.column.value

    @property
    def back(self) -> "Step":
        return Step(self.column, not self.reverse)


def turns_back(steps: list[Step]) -> bool:
    return len(steps) > 1 and steps[-2] == steps[-1].back


@cache
def forms() -> dict[str, list[tuple[str, set[str], float]]]:
    tables = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
    return {
        name: [(form, set(re.findall(r"\{(\w+)\}", form)), weight) for form, weight in table.items()]
        for name, table in tables.items()
    }


def plural(noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    head = re.sub(r"(?<=[^aeiou])y$", "ie", head) + "e" * bool(re.search("(ss|x|ch|sh)$", head))
    return (head if head.endswith("s") else head + "s").replace("persons", "people") + of + rest


def filled(column: Column, key: str, unless: str = "$", **names: str) -> list[str]:
    """The column's own forms of one kind, less those that begin in the way given."""
    return [form.format(**names) for form in column.spec.get(key, ()) if not re.match(unless, form)]


def verbs(column: Column, thing: str) -> list[str]:
    """Such as "wrote it"."""
    clauses = filled(column, "agent", s=thing) + filled(column, "ask", s=thing)
    return [found[1] for text in clauses if (found := re.fullmatch("(?:who|that) (?!is|does|did|was|do )(.*)", text))]


def predicate(modifier: str) -> str:
    """From "that Ana wrote" or "with two doors" to what can follow "which books"."""
    first, _, rest = modifier.partition(" ")
    if first in ("that", "which", "who"):
        return rest
    return f"<have|has> {rest}" if first in ("with", "having") else f"<are|is|were|was> {modifier}"


class Grammar:
    def __init__(self, world: World, random: Random) -> None:
        self.world, self.random = world, random

    def chosen(self, text: str) -> str:
        while "<" in text:
            text = re.sub(r"<([^<>]*)>", lambda found: self.random.choice(found[1].split("|")), text)
        return text

    def say(self, kind: str, /, **names: str | list[str]) -> str:
        """One of the forms whose names are all given. A list offers several, and a space stands for nothing."""
        given = {name: v if isinstance(v, str) else self.random.choice(v) for name, v in names.items() if v}
        texts, weights = zip(*((form, weight) for form, needs, weight in forms()[kind] if needs <= given.keys()))
        return " ".join(self.chosen(self.random.choices(texts, weights)[0].format(**given)).split())

    def noun(self, column: Column, several: float = 0.25) -> str:
        header, nouns = " ".join(relation_words(column.relation.name)), column.spec["nouns"]
        noun = header if header in nouns and self.random.random() < 0.25 else self.random.choice(nouns)
        return self.say("noun", noun=plural(noun) if self.random.random() < several else noun)

    def row(self, kind: Kind, several: float = 0.8) -> str:
        noun = self.random.choice([*kind.nouns, *kind.nouns[:1] * 2, *["person"] * (kind.sort == "person")])
        return plural(noun) if self.random.random() < several else noun

    def phrase(self, steps: list[Step], kind: Kind, extra: str = "") -> str:
        """A noun phrase for what the steps reach from a topic of this kind. `extra` narrows rows."""
        if not steps:
            return self.say("mention", mark="@0", row=self.row(kind, 0))
        column, topic = steps[-1].column, "@0" * (len(steps) == 1)
        if not steps[-1].reverse:
            inner = self.phrase(steps[:-1], kind)
            simple = inner * (not any(step.reverse for step in steps) and " of " not in inner)
            agent = filled(column, "agent", s=inner)
            return self.say("value", noun=self.noun(column), inner=inner, simple=simple, topic=topic, agent=agent)
        adjective = topic * column.spec.get("before", False)
        return self.say(
            "rows",
            rows=self.row(column.subject),
            modifier=self.modifier(steps, kind),
            extra=extra or " ",
            also_extra=f"<and |>{extra}" if extra else " ",
            topic=topic,
            participle=re.findall(r"(?m)^(\w+e[dn]) by \{o\}$", "\n".join(column.spec["those"])),
            owner=topic * (kind.sort in ("person", "organisation")),
            adjective=adjective,
            category=adjective * (kind.sort == "category"),
        )

    def modifier(self, steps: list[Step], kind: Kind, inner: str = "") -> str:
        column = steps[-1].column
        noun = self.noun(column)
        if turns_back(steps) and self.random.random() < 0.7:
            inner = self.phrase(steps[:-2], kind)
            those = filled(column, "those", o=f"the same {noun} <as|of> {inner}")
            return self.say("sharing", noun=noun, inner=inner, those=those, verb=verbs(column, inner))
        inner = inner or self.phrase(steps[:-1], kind)
        return self.say("modifier", noun=noun, inner=inner, those=filled(column, "those", o=inner))

    def question(self, steps: list[Step], kind: Kind, extra: str = "") -> str:
        column = steps[-1].column
        if steps[-1].reverse:
            return self.ask_rows(steps, kind, extra)
        if not turns_back(steps):
            return self.ask_value(steps, self.phrase(steps[:-1], kind), self.phrase(steps, kind))
        inner = self.phrase(steps[:-2], kind)
        return self.say(
            "ask_fellows",
            inner=inner,
            together=filled(column, "together", o=inner),
            verb=[verb.removesuffix(" it") for verb in verbs(column, "it") if verb.endswith(" it")],
            wh=WH.get(column.value.sort, "what"),
            noun=self.noun(column),
            row=self.row(column.subject, 0),
            rows=self.row(column.subject),
        )

    def ask_value(self, steps: list[Step], inner: str, whole: str = "") -> str:
        column = steps[-1].column
        noun, asked = self.noun(column), filled(column, "ask", s=inner)
        who = "<who|whom|which person>" if column.value.sort == "person" else f"<what|which {noun}>"
        return self.say(
            "ask_value",
            inner=inner,
            whole=whole or f"the {noun} of {inner}",
            noun=noun,
            wh=WH.get(column.value.sort, "<what|what|what|which>"),
            ask=asked,
            ask_by_noun=[re.sub("^(who|where|when) ", f"<which|what> {noun} ", text) for text in asked],
            passive=filled(column, "those", "that|who|with", o=who),
            classed=self.row(column.subject, 0.2) * (not CLASSES.isdisjoint(" ".join(column.spec["nouns"]).split())),
            held=inner.removeprefix("the ") * (len(steps) > 1 and steps[-2].reverse),
        )

    def ask_rows(self, steps: list[Step], kind: Kind, extra: str) -> str:
        column, inner, back = steps[-1].column, self.phrase(steps[:-1], kind), turns_back(steps)
        rows, other = self.row(column.subject), "<other ||>" if back else " "
        said = f"{predicate(self.modifier(steps, kind))} {extra and '<and |>' + extra}"
        return self.say(
            "ask_rows",
            inner=inner,
            whole=self.phrase(steps, kind, extra),
            noun=self.noun(column),
            rows=rows,
            other=other,
            also="<also |also |>" if back else " ",
            extra=extra or " ",
            ask=filled(column, "ask_back", o=inner, n=other + rows),
            verb=verbs(column, f"<which|what> <{rows}|{rows}|>"),
            predicate=said,
            human=said * (column.subject.sort == "person"),
        )

    def roughened(self, text: str) -> list[str]:
        """As people type: with a lead-in, or a word added, lost or moved."""
        random, said = self.random, self.chosen(text).split()
        if random.random() < 0.06:
            said = [*self.say("opener").split(), *said]
        if random.random() < 0.08:
            said.insert(random.randrange(1, len(said) + 1), self.say("filler"))
        if (small := [at for at, word in enumerate(said) if word in SMALL]) and random.random() < 0.1:
            del said[random.choice(small)]
        if random.random() < 0.03 and "@0" in said[2:]:  # "Emma, who wrote it"
            said = ["@0", *(self.chosen("<it|it|this|they>") if word == "@0" else word for word in said)]
        return said
