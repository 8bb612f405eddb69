"""A file of questions, whose format is told from its content."""

import re
from collections.abc import Iterable
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers import delimited, hub, tabbed
from kvmemnet.readers.babi import is_babi, question_fields, read_babi
from kvmemnet.readers.files import File, Lines, in_bulk, numbered, opened, unpacked
from kvmemnet.readers.objects import is_json, json_records, parquet_records
from kvmemnet.readers.rows import read_rows
from kvmemnet.readers.sheets import read_sheets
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
    else:
        with opened(source) as file:
            tasks = _read_file(file)
    if not any(tasks.values()):
        raise InputError("holds no questions", source)
    for question in (question for task in tasks.values() for question in task):
        if len(question.text) > MAX_QUESTION:
            raise InputError(f"a question may have {MAX_QUESTION:,} characters at most", source, question.line)
    return tasks


def _read_file(file: File) -> dict[str, list[Question]]:
    source = file.source
    if file.starts_with(b"PAR1\x15") or source.lower().endswith(".parquet"):
        return read_rows(parquet_records(file), source)
    if file.starts_with(b"PK\3\4"):
        sheets = {name: _read_cells(rows, source) for name, rows in read_sheets(file, "")}
        return {f"{name}/{task}".strip("/"): found for name, tasks in sheets.items() for task, found in tasks.items()}
    if is_json(text := file.text()):
        return read_rows(json_records(text, source), source)
    head = numbered(text[: 1 << 16])
    if any(re.search(r'(?:^|\t)[ "]*text:', content) for _, content in head[:3]):
        return {"": tabbed.read_parlai(_unquoted(text), source)}
    if head and is_babi(head) and not _is_wikimovies(text):
        return {"": read_babi(_unquoted(text), source)[1]}
    if not any("\t" in content for _, content in head) and unpacked(source).suffix.lower() != ".csv":
        if head and is_babi(head):  # spaces stand for the tabs
            return {
                "": tabbed.read_wikimovies(
                    [(n, question_fields(line.strip()) or [line]) for n, line in numbered(text)], source
                )
            }
        if not any(re.search(r'(?i)(^|[,;])"?question"?[,;]', content) for _, content in head[:5]):
            raise _unknown(source, head[0][0] if head else 0)
    mark = "\t" if 2 * sum("\t" in content for _, content in head) >= len(head) else delimited.delimiter(text, "\t;,")
    return _read_cells(delimited.read_rows([text], mark, source), source)


def _is_wikimovies(text: str) -> bool:
    """WikiMovies numbers its lines too, but tells no story and has no field of supporting facts."""
    return not re.search(r'(?m)^[ "]*+(?!1\s)\d+\s|\t.*\t *\S', text) and all(
        len(question_fields(content)) > 1 for _, content in numbered(text[: 1 << 16])[:1]
    )


def _unquoted(text: str) -> Lines:
    """The lines, less the quotes that a spreadsheet puts around whole fields."""
    if '"' in text and delimited.is_quoted(text, "\t"):
        text = re.sub(r'(?m)(?:^|(?<=\t))"((?:[^"\n]|"")*+)"(?=\t|$)', lambda field: field[1].replace('""', '"'), text)
    return numbered(text)


def _read_cells(given: Iterable[delimited.Row], source: str) -> dict[str, list[Question]]:
    rows, rest = delimited.below_title(given, source)
    rows += rest
    if not rows:
        return {}
    header = [cell.lower() for cell in rows[0][1]]
    if {"question", "sentence", "label"} <= set(header) or [*filter(None, header)][2:] in (["0"], ["1"]):
        return {"": tabbed.read_wikiqa(rows, source)}
    if "question" in header:
        return read_rows(tabbed.headed(header, rows[1:], source), source)
    rows = tabbed.question_first(rows, source)
    if all(re.match(r"1\s", cells[0]) for _, cells in rows[:20]):
        return {"": tabbed.read_wikimovies(rows, source)}
    return {"": tabbed.read_metaqa(rows, source)}


def _unknown(source: str, line: int) -> InputError:
    return InputError(
        "is in no known format of questions. Use JSON Lines, such as "
        '{"question": "Where is Ana?", "context": ["Ana went home."], "answers": ["home"]}, '
        "a table with a column called question, "
        "or the text of bAbI (numbered from 1), ParlAI, MetaQA, WikiMovies or WikiQA (with tabs between fields)",
        source,
        line,
    )
