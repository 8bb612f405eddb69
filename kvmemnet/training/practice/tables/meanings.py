"""What a practice question asks for: a list, a count, two conditions, yes or no, or something to decline."""

import re
from typing import NamedTuple

from kvmemnet.query.tables.hops import COUNT, COUNT_OTHERS, LIST, TEST
from kvmemnet.records import Relation
from kvmemnet.training.practice.tables.grammar import Grammar, Step, filled, predicate, turns_back, verbs
from kvmemnet.training.practice.tables.worlds import Column, Kind, columns_of, specs

# The shapes of path for each kind of question, with their weights: f reads a column forwards, r in reverse, and b
# turns back along the column just read.
SHAPES: dict[str, dict[str, float]] = {
    "listing": {"f": 20, "r": 9, "rf": 10, "fb": 4, "rb": 2, "fbf": 9, "ff": 10, "fff": 12, "rff": 1, "rr": 1.5}
    | {"fr": 0.5, "ffr": 0.2, "rrf": 0.7, "rfb": 0.2, "frf": 0.3},
    "counting": {"f": 3, "r": 3, "rf": 0.5, "fb": 0.7, "rr": 0.3},
    "narrowing": {"f": 1, "r": 4, "rf": 2, "fb": 0.6},
    "testing": {"f": 4, "ff": 0.7, "rf": 0.3, "fb": 0.7},
    "whole_table": {"f": 2},
    "foreign": {"f": 5},
    "beyond": {"r": 8},
}
KINDS = [(kind, shape) for kind, shapes in SHAPES.items() for shape in shapes]
WEIGHTS = [SHAPES[kind][shape] for kind, shape in KINDS]


class Meaning(NamedTuple):
    text: str
    kinds: list[Kind]  # of the mentions
    steps: list[Step]  # none if the question is to be declined
    ending: int = LIST
    condition: Step | None = None


class Meanings(Grammar):
    """Each kind of question is a method, which returns None if the path does not suit it."""

    def meaning(self) -> Meaning:
        while True:
            kind, shape = self.random.choices(KINDS, WEIGHTS)[0]
            if (steps := self.path(shape)) and (found := getattr(self, kind)(steps, steps[0].origin)):
                return found

    def path(self, shape: str) -> list[Step]:
        steps: list[Step] = []
        for way, ahead in zip(shape, shape[1:] + " "):
            columns = self.world.columns if not steps else steps[-1].end.out if way == "f" else steps[-1].end.into
            options = [Step(column, way == "r") for column in columns]
            options = [steps[-1].back] if way == "b" else [step for step in options if [step.back] != steps[-1:]]
            if not (options := [step for step in options if ahead != "f" or step.end.out]):
                return []
            # Paths mostly lead through people and organisations.
            weights = [1 + 2 * (ahead != " " and s.column.value.sort in ("person", "organisation")) for s in options]
            steps += self.random.choices(options, weights)
        return steps

    def listing(self, steps: list[Step], kind: Kind) -> Meaning:
        return Meaning(self.question(steps, kind), [kind], steps)

    def counting(self, steps: list[Step], kind: Kind, extra: str = "") -> Meaning | None:
        column, inner = steps[-1].column, self.phrase(steps[:-1], kind)
        if steps[-1].reverse:
            rows = self.row(column.subject, 1)
            asked = filled(column, "ask_back", r"(?!what |which \{)", o=inner, n=rows)
            text = self.say(
                "count_rows",
                rows=rows,
                extra=extra or " ",
                ask=[re.sub(f"^(what|which) ({rows} )?", f"how many {rows} ", text) for text in asked],
                predicate=f"{predicate(self.modifier(steps, kind))} {extra and '<and |>' + extra}",
                whole=re.sub("^(all )?the ", "", self.phrase(steps, kind, extra)),
            )
        elif column.spec["many"]:
            text = self.say("count_values", nouns=self.noun(column, 1), inner=inner, verb=verbs(column, inner))
        else:
            return None
        others = turns_back(steps) and re.search("same|shar|other|also|common", text)
        return Meaning(text, [kind], steps, COUNT_OTHERS if others else COUNT)

    def narrowing(self, steps: list[Step], kind: Kind) -> Meaning | None:
        """Two conditions at once. A third, or a choice between two, is more than a path can hold."""
        random, onward = self.random, not steps[-1].reverse
        ahead, rows = steps[: len(steps) - onward], steps[-1].column.subject
        if len(rows.out) < 3:
            return None
        step, third = (Step(c, True) for c in random.sample([c for c in rows.out if c is not steps[0].column], 2))
        second = self.modifier([step], step.origin, "@1")
        extra, adjective = random.choice([second, second, predicate(second)]), step.column.spec.get("before", 0) * "@1"
        topic, ending = "@0" * (len(ahead) == 1), LIST
        names = {"adjective": adjective, "first_adjective": topic * steps[0].column.spec.get("before", False)}
        names |= {"rows": self.row(rows), "modifier": self.modifier(ahead, kind) if ahead else ""}
        if not ahead:
            text = self.ask_value(steps, self.say("narrow_topic", extra=second, row=self.row(rows, 0), **names))
        elif onward:
            text = self.ask_value(steps, self.say("narrow_phrase", usual=self.phrase(ahead, kind, second), **names))
        else:
            counted = self.counting(steps, kind, extra) if random.random() < 0.3 else None
            ending = counted.ending if counted else LIST
            text = self.say(
                "narrow_rows",
                usual=counted.text if counted else self.question(steps, kind, extra),
                which="how many" if counted else "<which|which|what>",
                list="<count the|number of>" if counted else "<list the|show me|what are the|>",
                whole=re.sub("^(all )?the ", "", self.phrase(steps, kind)),
                first=predicate(names["modifier"]),
                second=predicate(second),
                owner=topic * (kind.sort in ("person", "organisation")),
                category=topic * (kind.sort == "category"),
                **names,
            )
        if random.random() < 0.08:
            text += f" <and |or |>{self.modifier([third], third.origin, '@2')}"
            return Meaning(text, [kind, step.origin, third.origin], [])
        return Meaning(text, [kind, step.origin], steps, ending, step)

    def testing(self, steps: list[Step], kind: Kind) -> Meaning:
        column, inner = steps[-1].column, self.phrase(steps[:-1], kind)
        noun = self.noun(column, 0)
        if turns_back(steps):
            text = self.say("test_sharing", noun=noun, those=filled(column, "those", o=f"the same {noun}"))
        else:
            text = self.say(
                "test_value",
                noun=noun,
                inner=inner,
                row=self.row(column.subject, 0),
                usual=filled(column, "is", s=inner, o="@1"),
                passive=filled(column, "those", "that|who", o="@1"),
                adjective="@1" * column.spec.get("before", False),
            )
        return Meaning(text, [kind, steps[-1].end], steps, TEST)

    def whole_table(self, steps: list[Step], kind: Kind) -> Meaning | None:
        if not self.world.tabled:
            return None
        things, counted = f"<different |distinct ||>{self.noun(steps[0].column, 1)}", self.random.random() < 0.6
        if self.random.random() < 0.6:
            steps, things = [Step(Column({}, self.world.naming[kind], kind, kind), True)], self.row(kind, 1)
        return Meaning(self.say("count_all" if counted else "list_all", things=things), [], steps, COUNT * counted)

    def foreign(self, steps: list[Step], kind: Kind) -> Meaning | None:
        """A question about a column that only some other schema has."""
        own = {word for column in self.world.columns for noun in column.spec["nouns"] for word in noun.split()}
        spec = self.random.choice(columns_of(self.random.choice(list(specs().values()))))
        column = Column(spec, Relation(None, spec["names"][0]), kind, Kind(spec["kind"], spec["nouns"], []))
        unlike = own.isdisjoint(" ".join(spec["nouns"]).split())
        return Meaning(self.question([Step(column, False)], kind), [kind], []) if unlike else None

    def beyond(self, steps: list[Step], kind: Kind) -> Meaning:
        """A question that no path answers: arithmetic, an order, a negation or a reason."""
        column, rows = steps[0].column, steps[0].end
        measure = self.random.choice([c for c in rows.out if c.value.sort in ("number", "date")] or rows.out)
        things, than, modifier = self.row(rows), self.say("than"), self.modifier(steps, kind, "@2")
        asked = self.question(steps, kind).replace("@0", "@2")
        negated = re.sub(r"\b(is|are|was|were|did|does|do|has|have)\b", r"\1< not|n't| never>", asked, count=1)
        compared = [text.replace(f"in {than}", than) for text in filled(measure, "those", o=f"{than} @3")]
        text = self.say(
            "beyond",
            things=things,
            some=[f"<all |the |all the >{things}", *[self.phrase(steps, kind).replace("@0", "@2")] * 2],
            noun=self.noun(measure, 0.1),
            amount=self.noun(measure, 1) * (measure.value.sort == "number"),
            other=self.noun(column, 0),
            modifier=modifier,
            predicate=predicate(modifier),
            compared=[*map(predicate, compared)],
            negated=negated * (negated != asked),
            claim=filled(column, "is", s="@0", o="@2"),
            than=than,
            most=self.say("most"),
            extreme=self.say("extreme"),
        )
        return Meaning(text, [rows, rows, kind, measure.value, measure.value], [])
