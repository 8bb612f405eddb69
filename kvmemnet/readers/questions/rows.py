"""Rows with named fields (JSON, Parquet, the Hub) to questions."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, get_args

from kvmemnet.errors import InputError
from kvmemnet.readers.babi import members, with_match
from kvmemnet.readers.facts.documents.plain import squad_paragraphs
from kvmemnet.readers.objects import Record, Records, lowered
from kvmemnet.readers.splitting import sentences
from kvmemnet.records import Fact, Match, Question


def read_rows(rows: Records, source: str) -> dict[str, list[Question]]:
    """The questions by task; rows that name no task are under ""."""

    @lru_cache(maxsize=8)  # neighbouring rows often ask about one text
    def context(text: str | tuple[str, ...], title: str | None) -> tuple[Fact, ...]:
        parts = sentences(text) if isinstance(text, str) else map(str.strip, text)
        return tuple(Fact(part, source, line, None, title) for line, part in enumerate(parts, 1) if part)

    tasks: dict[str, list[Question]] = {}
    stated = False
    for line, record in rows:
        try:
            record = lowered(record)
            if layout := _layout(record):
                tasks.setdefault(_task(record), []).extend(q._replace(line=line) for q in layout(record, source))
                continue
            for row in _flattened(record):
                stated = stated or "answers" in row or "match" in row
                question = _question(row, context)._replace(source=source, line=line)
                tasks.setdefault(_task(row), []).append(question)
        except ValueError as error:
            raise InputError(str(error), source, line) from None
    return tasks if stated else {task: with_match(questions) for task, questions in tasks.items()}


def _task(row: Record) -> str:
    return "" if row.get("task") is None else str(row["task"])


def _layout(record: Record) -> Callable[[Record, str], list[Question]] | None:
    """The reader of a data set that has a layout of its own."""
    if "question" not in record and isinstance(record.get("story"), dict | list):
        return _babi_story
    context = record.get("context")
    if isinstance(context, dict) or isinstance(context, list) and context and isinstance(context[0], list):
        return _hotpot
    return None


def _babi_story(record: Record, source: str) -> list[Question]:
    """bAbI as the Hub has it: a row is a story, with its statements and questions in order."""
    story: list[Fact] = []
    positions: dict[str, int] = {}
    questions = []
    try:
        for number, item in enumerate(map(lowered, _items(record["story"])), 1):
            text = item["text"].strip()
            if str(item["type"]) in ("0", "0.0", "context"):
                positions[str(item.get("id", number))] = len(story)
                story.append(Fact(text, source, number))
                continue
            answers = None if item.get("answer") is None else members(item["answer"])
            supporting = tuple(positions[str(id)] for id in item.get("supporting_ids") or ())
            questions.append(Question(text, tuple(story), answers, "set", supporting, source))
    except (AttributeError, KeyError, TypeError, ValueError):
        layout = "id, type, text, answer, and supporting_ids that name earlier statements"
        raise ValueError(f'expected bAbI\'s layout in "story": {layout}') from None
    return questions


def _hotpot(record: Record, source: str) -> list[Question]:
    """HotpotQA: the context is paragraphs under titles, and the answer is one span, commas and all."""
    context: list[Fact] = []
    positions: dict[tuple[str, str], int] = {}
    try:
        for title, paragraph in _pairs(record["context"], "sentences"):
            for number, sentence in enumerate(_texts(paragraph, "context")):
                if sentence:
                    positions[title, str(number)] = len(context)
                    context.append(Fact(sentence, source, len(context) + 1, None, title.strip()))
        cited = [(title, str(number)) for title, number in _pairs(record.get("supporting_facts") or [], "sent_id")]
        supporting = tuple(positions[place] for place in cited if place in positions)  # a few are past the end
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError('"context" must be a text, a list of texts, or HotpotQA\'s titles and sentences') from None
    given = _first(record, "answers", "answer")
    answers = None if given is None else tuple(filter(None, _texts(given, "answers")))
    return [Question(_asked(record), tuple(context), answers, "any", supporting, source)]


def _items(value: Any) -> Any:
    """A list of objects. The Hub stores one as an object of lists."""
    if isinstance(value, dict):
        return [dict(zip(value, item)) for item in zip(*value.values(), strict=True)]
    return value


def _pairs(value: Any, second: str) -> Any:
    """A list of pairs that begin with a title. The Hub stores one as two lists."""
    return zip(value["title"], value[second], strict=True) if isinstance(value, dict) else value


def _asked(row: Record) -> str:
    text = row.get("question")
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'"question" must hold the text of a question; the fields are {", ".join(row) or "none"}')
    return text.strip()


def _question(row: Record, context: Callable[[Any, str | None], tuple[Fact, ...]]) -> Question:
    text = _asked(row)
    given = _first(row, "answers", "answer", "target")
    spans = isinstance(given, dict) and "text" in given  # SQuAD's layout: alternatives, found in a document
    if spans:
        answers: tuple[str, ...] | None = tuple(dict.fromkeys(_texts(given["text"], "answers")))
    elif isinstance(given, str) and "answers" not in row:
        answers = members(given)
    else:
        answers = None if given is None else _texts(given, "answers")
    match: Any = str(row.get("match") or ("any" if spans else "set")).strip().lower()
    if match not in get_args(Match):
        raise ValueError(f'"match" must be one of {", ".join(get_args(Match))}')
    story = _first(row, "context", "passage", "input")
    title = str(row.get("title") or "").replace("_", " ") if spans else None
    facts = None if story is None else context(story if isinstance(story, str) else _texts(story, "context"), title)
    return Question(text, facts, answers and tuple(filter(None, answers)), match)


def _first(row: Record, *names: str) -> Any:
    return next((row[name] for name in names if row.get(name) is not None), None)


def _texts(value: Any, name: str) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not all(type(item) in (str, int, float) for item in values):
        raise ValueError(f'"{name}" must be a text or a list of texts')
    return tuple(str(item).strip() for item in values)


def _flattened(record: Record) -> Iterator[Record]:
    """The record itself, or the rows of a whole file in SQuAD's nested JSON."""
    if "data" not in record or "question" in record:
        yield record
        return
    try:
        for title, paragraph in squad_paragraphs(record) or [("", {})]:
            if not isinstance(paragraph["context"], str):
                raise TypeError
            for row in paragraph["qas"]:
                answers = {"text": [answer["text"] for answer in row["answers"]]}
                yield row | {"title": title, "context": paragraph["context"], "answers": answers}
    except (KeyError, TypeError):
        raise ValueError("expected SQuAD's layout: data, paragraphs, context, qas, answers") from None
