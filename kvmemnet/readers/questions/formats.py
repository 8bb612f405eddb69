"""A file of questions, whose format is told from its content."""

import re
from collections.abc import Iterable
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers import delimited, foreign
from kvmemnet.readers.babi import is_babi, question_fields, read_babi
from kvmemnet.readers.containers import container
from kvmemnet.readers.facts.workbooks.sheets import read_sheets
from kvmemnet.readers.files import File, Lines, check_encoding, in_bulk, numbered, opened, unpacked
from kvmemnet.readers.objects import is_json, json_records, parquet_records
from kvmemnet.readers.questions import dialogues, hub, tabbed
from kvmemnet.readers.questions.rows import read_rows
from kvmemnet.records import Question

MAX_QUESTION = 10_000  # characters


def read_questions(path: str | Path, encoding: str | None = None) -> list[Question]:
    """Every question of a file, or of all the splits of hf:NAME, in the order given."""
    source = str(path)
    questions: list[Question] = []
    for split in hub.hub_splits(source) if source.startswith(hub.PREFIX) else [""]:
        tasks = read_tasks(source, split, encoding).values()
        questions += sorted((question for task in tasks for question in task), key=lambda question: question.line)
    return questions


@in_bulk()
def read_tasks(source: str, split: str = "", encoding: str | None = None) -> dict[str, list[Question]]:
    """The questions of a file or a Hub split, by task. Those that name no task are under ""."""
    check_encoding(encoding)
    if source.startswith(hub.PREFIX):
        tasks = read_rows(enumerate(hub.hub_rows(source, split), 1), source)
    else:
        with opened(source, encoding) as file:
            tasks = _read_file(file)
    if not any(tasks.values()):
        raise InputError("holds no questions", source)
    for question in (question for task in tasks.values() for question in task):
        if len(question.text) > MAX_QUESTION:
            raise InputError(f"a question may have {MAX_QUESTION:,} characters at most", source, question.line)
    return tasks


def _read_file(file: File) -> dict[str, list[Question]]:
    source = file.source
    kind = container(file)
    if kind == "parquet":
        return read_rows(parquet_records(file), source)
    if kind == "workbook":
        sheets = {name: _read_cells(rows, source) for name, rows in read_sheets(file, "")}
        return {f"{name}/{task}".strip("/"): found for name, tasks in sheets.items() for task, found in tasks.items()}
    if kind:
        raise _unknown(source, 0)
    text = file.text()
    if problem := foreign.markup_problem(text[: 1 << 16], file.suffix):
        raise InputError(problem, source)
    if is_json(text):
        return read_rows(json_records(text, source), source)
    mark = _delimiter(text[: 1 << 16], source)
    rows: Iterable[delimited.Row] = delimited.read_rows([text], mark or "\t", source)
    if mark in (",", ";") or ('"' in text and delimited.is_quoted(text, "\t")):  # saved by a spreadsheet
        rows = list(rows)
        lines = [(line, "\t".join(cells)) for line, cells in rows]
    else:
        lines = numbered(text)
    if any(re.search(r"(?:^|\t) *text:", content) for _, content in lines[:3]):
        return {"": tabbed.read_parlai(lines, source)}
    numbers = bool(lines) and is_babi(lines[:1000])
    if numbers and not _is_wikimovies(lines):
        if dialogues.is_dialogue(lines[:1000]):
            return {"": dialogues.read_dialogues(lines, source)}
        return {"": read_babi(lines, source)[1]}
    if mark:
        return _read_cells(rows, source)
    if numbers:  # spaces stand for the tabs
        return {"": tabbed.read_wikimovies([(line, question_fields(text.strip())) for line, text in lines], source)}
    raise _unknown(source, lines[0][0] if lines else 0)


def _delimiter(head: str, source: str) -> str | None:
    """A tab, or what a spreadsheet put in its place."""
    if "\t" in head or "text:" in head[:1000]:
        return "\t"
    lines = numbered(head)[:100]
    for mark in ";,":
        fields = sum(bool(re.search(rf"{mark}(?! )", content)) for _, content in lines)
        if re.search(rf'(?m)^[ "]*\d+ [^?\n]*\? *"?{mark}', head) or (
            2 * fields > len(lines) and not is_babi(lines) and delimited.delimiter(head, ";,") == mark
        ):
            return mark
    return delimited.delimiter(head, ";,") if unpacked(source).suffix.lower() == ".csv" else None


def _is_wikimovies(lines: Lines) -> bool:
    """WikiMovies numbers its lines too, but tells no story and has no field of supporting facts."""
    items = (content.strip() for _, content in lines if content.lstrip()[:1].isdigit())
    alone = (line[:2] == "1 " and line.count("\t") < 2 for line in items)
    return all(alone) and any(len(question_fields(content)) > 1 for _, content in lines[:20])


def _read_cells(given: Iterable[delimited.Row], source: str) -> dict[str, list[Question]]:
    rows, rest = delimited.below_title(given, source)
    rows += rest
    if not rows:
        return {}
    header = [cell.lower() for cell in rows[0][1]]
    labelled = [*filter(None, header)][2:] in (["0"], ["1"], ["0.0"], ["1.0"])
    if labelled or {"question", "sentence", "label"} <= set(header):
        return {"": tabbed.read_wikiqa(rows, source)}
    if "question" in header:
        return read_rows(tabbed.headed(header, rows[1:], source), source)
    rows = tabbed.question_first(rows, source)
    if 2 * sum(bool(re.match(r"1\s", cells[0])) for _, cells in rows) > len(rows):
        return {"": tabbed.read_wikimovies(rows, source)}
    return {"": tabbed.read_metaqa(rows, source)}


def _unknown(source: str, line: int) -> InputError:
    return InputError(
        "is in no known format of questions. Use JSON Lines, such as "
        '{"question": "Where is Ana?", "context": ["Ana went home."], "answers": ["home"]}, '
        "a table with a column called question, "
        "or the text of bAbI (numbered from 1), Dialog bAbI, ParlAI, "
        "MetaQA, WikiMovies or WikiQA (with tabs between fields)",
        source,
        line,
    )
