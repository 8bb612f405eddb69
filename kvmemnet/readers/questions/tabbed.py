"""Question files with fields on each line: ParlAI, MetaQA, WikiMovies, WikiQA and tables with a header."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.babi import members, with_match
from kvmemnet.readers.delimited import Row
from kvmemnet.readers.files import Lines, notice, read_text
from kvmemnet.readers.objects import Record
from kvmemnet.readers.splitting import is_question, sentences
from kvmemnet.readers.words import words
from kvmemnet.records import Fact, Question

_MAX_COMMAS = 8  # in one entity's name
_COMPASS = {"north", "south", "east", "west"}
_MARKED = re.compile(r"^1 \w+ |\[\w")  # as WikiMovies and MetaQA write a question


def read_parlai(lines: Lines, source: str) -> list[Question]:
    questions = []
    story: list[Fact] = []
    for line, content in lines:
        fields = {name.strip(): value for name, _, value in (field.partition(":") for field in content.split("\t"))}
        if "text" not in fields:
            raise InputError("a ParlAI line needs a text: field", source, line)
        said = [sentence for part in _unescaped(fields["text"]).split("\n") for sentence in sentences(part)]
        labels = fields.get("labels", fields.get("eval_labels"))
        asked = said.pop() if said and (labels is not None or is_question(said[-1])) else None
        story += [Fact(sentence, source, line) for sentence in said]
        if asked:
            question = Question(asked, tuple(story) or None, source=source, line=line)
            if labels is not None and "|" in labels:
                question = question._replace(answers=tuple(map(_unescaped, labels.split("|"))), match="any")
            elif labels is not None:
                question = question._replace(answers=_listed(_unescaped(labels), story))
            questions.append(question)
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            story = []
    return questions if any(question.match == "any" for question in questions) else with_match(questions)


def _listed(label: str, story: list[Fact]) -> tuple[str, ...]:
    """ParlAI writes bAbI's "milk,apple" and "n,e" with spaces, just as it writes the one answer "dining room"."""
    parts = label.split()
    if len(parts) < 2 or not all(map(str.isalpha, parts)):
        return members(label)
    wanted = set(words(label))
    mentions = [wanted.intersection(words(fact.text)) for fact in story]
    if not story or any(len(found) > 1 for found in mentions):
        return (label,)
    things = set().union(*mentions) == wanted and len(wanted) == len(parts)
    steps = all(len(part) == 1 and part.isascii() for part in parts) or wanted <= _COMPASS
    return tuple(parts) if things or steps else (label,)


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", " ").replace("__PIPE__", "|").strip()


def headed(header: list[str], rows: list[Row], source: str) -> Iterator[tuple[int, Record]]:
    """The rows of a table of questions as records. A bar stands between answers."""
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError("has more cells than the header; quote a value that holds the delimiter", source, line)
        record: Record = {name: cell for name, cell in zip(header, cells) if cell}
        for name in {"answers", "answer", "target"}.intersection(header):
            record["answers"] = record.get(name, "").split("|")
        yield line, record


def question_first(rows: list[Row], source: str) -> list[Row]:
    """Two columns without a header, swapped if it is the second that holds the questions."""
    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in rows)
    rows = [(line, cells[margin:]) for line, cells in rows]
    pairs = [cells for _, cells in rows[:100] if len(cells) > 1]
    left, right = (sum(is_question(pair[i]) or bool(_MARKED.search(pair[i])) for pair in pairs) for i in (0, 1))
    if right > max(left, len(pairs) / 2):
        notice(source, "took the second column for the questions, and the first for their answers")
        return [(line, cells[1::-1] + cells[2:]) for line, cells in rows]
    return rows


def read_metaqa(rows: list[Row], source: str) -> list[Question]:
    questions = []
    for line, cells in rows:
        if len(cells) < 2 or not cells[0] or any(cells[2:]):
            raise InputError("expected a question, one tab, and its answers with | between them", source, line)
        answers = tuple(filter(None, map(str.strip, cells[1].split("|"))))
        questions.append(Question(cells[0], None, answers, "set", (), source, line))
    return questions


def read_wikimovies(rows: list[Row], source: str) -> list[Question]:
    listing = Path(source).with_name("entities.txt")
    entities = set(map(str.strip, read_text(str(listing)).split("\n"))) if listing.is_file() else set()
    questions = []
    for line, cells in rows:
        if len(cells) < 2 or not re.match(r"1\s+\S", cells[0]):
            raise InputError("expected 1, a question, a tab, and its answers with commas between them", source, line)
        answers = _names(" ".join(cells[1:]).strip().split(", "), entities)
        questions.append(Question(cells[0][2:].strip(), None, answers, "set", (), source, line))
    return questions


def _names(parts: list[str], entities: set[str]) -> tuple[str, ...]:
    """Joins again the parts of names that hold commas, longest name first."""
    names, start = [], 0
    while start < len(parts):
        ends = range(min(len(parts), start + _MAX_COMMAS + 1), start + 1, -1)
        end = next((end for end in ends if ", ".join(parts[start:end]) in entities), start + 1)
        names.append(", ".join(parts[start:end]).strip())
        start = end
    return tuple(filter(None, names))


def read_wikiqa(given: list[Row], source: str) -> list[Question]:
    header = [cell.lower() for cell in given[0][1]]
    names = header if "label" in header and "question" in header else ["question", "sentence", "label"]
    rows = []
    for line, cells in given[names is header :]:
        row = {name: cell for name, cell in zip(names, cells) if cell}
        row["label"] = row.get("label", "").removesuffix(".0")
        if any(cells[len(names) :]) or row["label"] not in ("0", "1") or not {"question", "sentence"} <= row.keys():
            raise InputError(
                f"expected {len(names)} fields, with a question, a sentence and a label of 0 or 1", source, line
            )
        rows.append((row, Fact(row["sentence"], source, line, None, row.get("documenttitle", ""))))
    questions = []
    for (_, text), group in groupby(rows, lambda pair: (pair[0].get("questionid"), pair[0]["question"])):
        candidates, context = zip(*group)
        right = tuple(position for position, row in enumerate(candidates) if row["label"] == "1")
        answers = tuple(context[position].text for position in right)
        questions.append(Question(text, context, answers, "any", right, source, context[0].line))
    return questions
