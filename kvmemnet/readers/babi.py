"""bAbI's text format: numbered lines, in which number 1 starts a story."""

import re
from collections.abc import Iterable
from itertools import pairwise

from kvmemnet.errors import InputError
from kvmemnet.readers.files import Lines, notice, numbered
from kvmemnet.readers.splitting import located, sentences
from kvmemnet.readers.words import words
from kvmemnet.records import Fact, Question

NUMBERED = re.compile(r"\s*(\d{1,9})\s+(\S.*)")
_MEMBER_GAP = re.compile(r",(?! |(?<=\d,)\d{3}\b)")  # "Portland, Maine" and "1,000" are one member each
_DATED = re.compile(
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_MANY_QUESTIONS = 3  # that cannot all end in the number of an earlier line by chance


def is_babi(lines: Lines) -> bool:
    """Whether the file opens with lines numbered from 1, perhaps below a title."""
    return _is_numbered(lines[_title_length(lines) :])


def is_numbered_story(lines: Lines) -> bool:
    """As `is_babi`, but not if they are rows of a table that begin with their number."""
    if not is_babi(lines):
        return False
    first = lines[_title_length(lines)][1].split(maxsplit=1)[1].rstrip()
    cell, tab, _ = first.partition("\t")
    return "|" not in first and (not tab or "?" in cell)


def read_numbered(text: str, source: str) -> Iterable[Fact]:
    """Numbered lines as memory. Only a file that is plainly bAbI loses its questions."""
    lines = numbered(text)
    if statements := _babi_statements(lines, source):
        return (fact._replace(text=sentence) for fact in statements for sentence in sentences(fact.text))
    items = [(line, found) for line, content in lines if (found := NUMBERED.match(content))]
    if len(items) == len(lines) and _are_list_numbers([found for _, found in items]):
        return (Fact(sentence, source, line) for line, found in items for sentence in sentences(found[2]))
    return (Fact(sentence, source, line) for line, sentence in located(text))


def _babi_statements(lines: Lines, source: str) -> list[Fact]:
    """Empty if the lines may be a person's notes, in which a question and its answer are worth keeping."""
    untitled = lines[_title_length(lines[:1000]) :]
    try:
        statements, questions = read_babi(untitled, source)
    except InputError:
        return []
    if not questions or not all(question.context and question.answers is not None for question in questions):
        return []
    contents = dict(untitled)
    in_columns = all(re.search(r"\? *(?:\t|  )", contents[question.line]) for question in questions)
    supported = all(question.supporting or not question.answers for question in questions)
    several_stories = questions[0].story != questions[-1].story
    signs = [in_columns, supported, several_stories or supported and len(questions) >= _MANY_QUESTIONS]
    if sum(signs) < 2:
        return []
    _untitled(lines, source)
    notice(source, f"read as bAbI, less its questions ({len(questions):,}); --format document keeps every line")
    return statements


def _are_list_numbers(items: list[re.Match[str]]) -> bool:
    """As opposed to the amounts in "1 egg, 2 cups" or the days in "1 May, 2 May"."""
    counting = all(int(item[1]) in (1, int(before[1]) + 1) for before, item in pairwise(items))
    return counting and not any(item[2][0].islower() for item in items) and not all(_DATED.match(i[2]) for i in items)


def _is_numbered(lines: Lines) -> bool:
    numbers = [found and found[1] for found in (NUMBERED.match(content) for _, content in lines[:2])]
    return numbers[0] == "1" and numbers[-1] in ("1", "2", None)


def _title_length(lines: Lines) -> int:
    """How many lines stand above a numbered story that has questions and answers."""
    start = next((i for i, (_, content) in enumerate(lines[:20]) if NUMBERED.match(content)), 0)
    answered = any(re.match(r" *\d+ [^\t]*\? *\t", content) for _, content in lines[start:])
    return start if start and answered and _is_numbered(lines[start:]) else 0


def _untitled(lines: Lines, source: str) -> Lines:
    if start := _title_length(lines[:1000]):
        notice(source, f"took what is above line {lines[start][0]} for a title")
    return lines[start:]


def read_babi(lines: Lines, source: str) -> tuple[list[Fact], list[Question]]:
    """The statements and the questions of a file."""
    facts, questions = [], []
    story: list[Fact] = []
    positions: dict[str, int] = {}
    for line, content in _untitled(lines, source):
        if not (found := NUMBERED.match(content)):
            raise InputError("a bAbI line starts with its number in the story, then has its text", source, line)
        number, text = found.groups()
        if number == "1":
            story, positions = [], {}
        if not (asked := ("\t" in text or "?" in text) and question_fields(text)):
            positions[number] = len(story)
            story.append(Fact(text.rstrip(), source, line))
            facts.append(story[-1])
            continue
        answers = members(asked[1]) if len(asked) > 1 else None
        try:
            supporting = tuple([positions[n] for n in " ".join(asked[2:]).split()])
        except KeyError as error:
            raise InputError(f"supporting fact {error} is no earlier statement of this story", source, line) from None
        questions.append(Question(asked[0].rstrip(), tuple(story), answers, "set", supporting, source, line))
    return facts, with_match(questions)


def question_fields(text: str) -> list[str]:
    """The question, then its answer and supporting numbers if it has them. Empty for a statement."""
    if text.rstrip().endswith((".", "!")) and "\t" not in text.rstrip():
        return []
    if "\t" in text:
        return text.split("\t")
    question, mark, rest = map(str.strip, text.rpartition("?"))
    if not mark or rest.startswith(('"', "”", "'", "’", ")")):
        return []
    if not rest:
        return [question + mark]
    return [question + mark, *re.split(r"  +" if "  " in rest else r" (?=[\d ]{1,200}$)", rest, maxsplit=1)]


def members(answer: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _MEMBER_GAP.split(answer))))


def with_match(questions: list[Question]) -> list[Question]:
    """The questions of one set, marked as sequences if its answers are paths."""
    return [question._replace(match="sequence") for question in questions] if _paths(questions) else questions


def _paths(questions: list[Question]) -> bool:
    """Members of a set are distinct things of the story; the steps of a path need be neither."""
    lists = foreign = 0
    for question in questions:
        if question.answers and len(question.answers) > 1:
            if len(set(question.answers)) < len(question.answers):
                return True
            story = words(" ".join(fact.text for fact in question.context or ()))
            lists += bool(story)
            foreign += bool(story) and set(words(" ".join(question.answers))).isdisjoint(story)
    return 2 * foreign > lists
