"""A file of questions, whose format is told from its content."""

import re
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers import hub, tabbed
from kvmemnet.readers.babi import is_babi, question_fields, read_babi
from kvmemnet.readers.files import Lines, in_bulk, is_json, json_records, numbered, read_text
from kvmemnet.readers.rows import read_rows
from kvmemnet.records import Question

MAX_QUESTION = 10_000  # characters


def read_questions(path: str | Path) -> list[Question]:
    """Every question of a file, or of all the splits of hf:NAME, in the order given."""
    source = str(path)
    questions: list[Question] = []
    for split in hub.hub_splits(source) if source.startswith(hub.PREFIX) else [""]:
        tasks = read_tasks(source, split).values()
        questions += sorted((question for task in tasks for question in task), key=lambda question: question.line)
    return questions


@in_bulk()
def read_tasks(source: str, split: str = "") -> dict[str, list[Question]]:
    """The questions of a file or a Hub split, by task. Those that name no task are under ""."""
    if source.startswith(hub.PREFIX):
        tasks = read_rows(enumerate(hub.hub_rows(source, split), 1), source)
    elif source.lower().endswith(".parquet"):
        tasks = read_rows(enumerate(hub.parquet_rows(source), 1), source)
    elif is_json(text := read_text(source)):
        tasks = read_rows(json_records(text, source), source)
    else:
        tasks = {"": _read_lines(numbered(text), source)}
    if not any(tasks.values()):
        raise InputError("holds no questions", source)
    for question in (question for task in tasks.values() for question in task):
        if len(question.text) > MAX_QUESTION:
            raise InputError(f"a question may have {MAX_QUESTION:,} characters at most", source, question.line)
    return tasks


def _read_lines(lines: Lines, source: str) -> list[Question]:
    first = lines[0][1].strip()
    if re.search(r"(?:^|\t)text:", first):
        return tabbed.read_parlai(lines, source)
    if is_babi(lines):
        # WikiMovies numbers its lines too, but tells no story and has no field of supporting facts.
        alone = all(content.lstrip()[:2] == "1 " and content.rstrip().count("\t") < 2 for _, content in lines)
        if alone and len(question_fields(first)) > 1:
            return tabbed.read_wikimovies(lines, source)
        return read_babi(lines, source)[1]
    if re.search(r"(?i)\t.*\t(?:label|0|1)$", first[-MAX_QUESTION:]):
        return tabbed.read_wikiqa(lines, source)
    if "\t" in lines[0][1]:
        return tabbed.read_metaqa(lines, source)
    raise InputError(
        "is in no known format of questions. Use JSON Lines, such as "
        '{"question": "Where is Ana?", "context": ["Ana went home."], "answers": ["home"]}, '
        "or the text of bAbI (numbered from 1), ParlAI, MetaQA, WikiMovies or WikiQA (with tabs between fields)",
        source,
        lines[0][0],
    )
