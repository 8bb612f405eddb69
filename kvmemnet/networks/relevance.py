"""Whether an answer from a table, or from a labelled line, fits its question.

The table network answers whatever names a row, and the reader answers from any row. Beside prose, both are also
asked what only the prose says, or what nothing says.
"""

import re
from collections.abc import Iterable

from kvmemnet.answer.reader.wording import ranking
from kvmemnet.memory.prose.document_rows import by_column
from kvmemnet.memory.stems import COMMON, terms
from kvmemnet.memory.tables.schema import Embed
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact

# The cosine from which a word stands for a column: "earn" has 0.53 with "salary", and "price" 0.38 with "warranty".
ALIKE = 0.45
SAME = 0.6  # for what is counted, as no column then bears the answer out: "employees" has 0.72 with "staff"
SENTENCE = 4  # terms from which a cell is a sentence, which a question need not quote whole
_KINDS = {"where": "location", "when": "date"}  # what a question word asks for
_FIELD = re.compile(r"(?P<label>[^:.]{1,40}): (?P<value>.+)")
_NOT_FOR_A_ROW = re.compile(r"(?i)\W*(?:where|when|why|how (?!many))")


def unexplained(question: str, evidence: Iterable[Fact]) -> set[str]:
    """The question's terms that the evidence does not hold."""
    return terms(question).difference(*(terms(f"{fact.title or ''} {fact.text}") for fact in evidence))


def path_fits(question: str, cells: list[Fact], answers: list[str], embed: Embed) -> bool:
    """Whether the question asks for the columns that the table network read."""
    if any(answer.endswith("?") for answer in answers):  # the wrong column of a table of questions and answers
        return False
    left_over = unexplained(question, cells)
    if not left_over:
        return True
    triples = [cell.triple for cell in cells if cell.triple]
    asked = terms(question)
    given = {column for _, column, value in triples if value in answers}
    if any(_has_other_number(column, asked, left_over) for column in given):
        return False
    if any(terms(column) & asked for column in given):
        return True
    # In "Who works in Sales?", the left-over verb only joins the rows to a value that the question names.
    selected = any(value != row and _is_named(value, asked) for row, _, value in triples)
    if selected and all(value == row for row, _, value in triples if value in answers):
        return not _NOT_FOR_A_ROW.match(question)
    read = sorted(given or {name for cell in cells if cell.triple for name in (cell.triple[1], cell.title) if name})
    said = [word for word in words(question) if word not in COMMON and (terms(word) <= left_over or not given)]
    said += [kind for word, kind in _KINDS.items() if word in words(question)]
    return bool(read and said) and float((embed(said) @ embed(read).T).max()) >= (ALIKE if given else SAME)


def drops_rank(question: str, cells: list[Fact], columns: Iterable[str]) -> bool:
    """Whether "last" or "cheapest" is in no column's name, and in no cell that was read. No path ranks rows."""
    left_over = unexplained(question, cells).difference(*map(terms, columns))
    return not left_over.isdisjoint(terms(" ".join(ranking(question))))


def span_fits(question: str, row: list[Fact], span: str) -> bool:
    """Whether the reader's span lies in one column of a row that the question picks out."""
    asked, cells = terms(question), by_column(row)
    holding = [column for column, text in cells.items() if span in text]
    wanted = [column for column, text in cells.items() if _is_named(column, asked) and not _is_named(text, asked)]
    if not holding or _is_named(span, asked):
        return False
    if all(_has_other_number(column, asked, unexplained(question, row)) for column in holding):
        return False
    if any(len(terms(cells[column])) >= SENTENCE and terms(cells[column]) & asked for column in holding):
        return True
    values = [cell.triple[2] for cell in row if cell.triple]
    picked = any(_is_named(value, asked) or len(terms(value) & asked) > 1 for value in values)
    return picked and (not wanted or not set(holding).isdisjoint(wanted))


def field_fits(question: str, fact: Fact, span: str, embed: Embed) -> bool:
    """Whether the question asks for the label, if the reader's span is the value of a "label: value" line."""
    field = _FIELD.fullmatch(fact.text)
    if not field or fold(field["value"]) != fold(span):
        return True
    label = field["label"]
    return path_fits(question, [fact._replace(triple=("", label, span))], [span], embed)


def _has_other_number(column: str, asked: set[str], left_over: set[str]) -> bool:
    """Whether "2023" or "Q1" would stand in for the "2024" or "Q2" that was asked for, however alike they embed."""
    return all(re.search(r"\d", " ".join(unmatched)) for unmatched in (terms(column) - asked, left_over))


def _is_named(text: str, asked: set[str]) -> bool:
    held = terms(text)
    return bool(held) and held <= asked
