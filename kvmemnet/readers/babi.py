"""bAbI's text format: numbered lines, in which number 1 starts a story."""

import re

from kvmemnet.errors import InputError
from kvmemnet.readers.words import words
from kvmemnet.records import Fact, Match, Question

NUMBERED = re.compile(r"\s*(\d{1,9})\s+(\S.*)")
_MEMBER_GAP = re.compile(r",(?! )")


def read_babi(lines: list[tuple[int, str]], source: str) -> list[Question]:
    questions = []
    story: list[Fact] = []
    positions: dict[str, int] = {}
    for line, content in lines:
        if not (found := NUMBERED.match(content)):
            raise InputError("a bAbI line starts with its number in the story", source, line)
        number, text = found.groups()
        if number == "1":
            story, positions = [], {}
        if "\t" not in text and "?" not in text:
            positions[number] = len(story)
            story.append(Fact(text.strip(), source, line))
            continue
        text, *fields = text.split("\t")
        answers = tuple(filter(None, map(str.strip, _MEMBER_GAP.split(fields[0])))) if fields else None
        try:
            supporting = tuple(positions[n] for n in " ".join(fields[1:]).split())
        except KeyError as error:
            raise InputError(f"supporting fact {error} is no earlier statement of this story", source, line) from None
        questions.append(Question(text.strip(), tuple(story), answers, "set", supporting, source, line))
    match = _match(questions)
    return questions if match == "set" else [question._replace(match=match) for question in questions]


def _match(questions: list[Question]) -> Match:
    """Members of a set are distinct things of the story; the steps of a path need be neither."""
    lists = foreign = 0
    for question in questions:
        if question.answers and len(question.answers) > 1:
            if len(set(question.answers)) < len(question.answers):
                return "sequence"
            story = words(" ".join(fact.text for fact in question.context or ()))
            lists += 1
            foreign += set(words(" ".join(question.answers))).isdisjoint(story)
    return "sequence" if 2 * foreign > lists else "set"
