"""A file of questions, whatever its format."""

from pathlib import Path

from kvmemnet.readers.babi import read_babi
from kvmemnet.readers.files import numbered, read_text
from kvmemnet.records import Question


def read_questions(path: str | Path) -> list[Question]:
    return read_babi(numbered(read_text(str(path))), str(path))
