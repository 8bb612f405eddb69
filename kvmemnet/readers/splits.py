"""DATA arguments to named sets of training, validation and test questions."""

from collections.abc import Sequence
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.files import files_under, unpacked
from kvmemnet.readers.questions import read_questions
from kvmemnet.readers.words import words
from kvmemnet.records import QuestionSet


def training_sets(data: Sequence[str | Path]) -> tuple[list[QuestionSet], list[QuestionSet]]:
    return _sets(data, {"train"}), _sets(data, {"valid", "dev", "val"}, False)


def test_sets(data: Sequence[str | Path]) -> list[QuestionSet]:
    return _sets(data, {"test"})


def _sets(data: Sequence[str | Path], split: set[str], required: bool = True) -> list[QuestionSet]:
    sets = []
    for item in map(Path, data):
        if item.is_dir():
            paths = [path for path in files_under(item) if split & set(words(path.name))]
            if required and not paths:
                raise InputError(f"holds no {min(split)} file", item)
            sets += [QuestionSet(str(unpacked(p.relative_to(item)).with_suffix("")), read_questions(p)) for p in paths]
        elif required:
            sets.append(QuestionSet(unpacked(item).stem, read_questions(item)))
    return sets
