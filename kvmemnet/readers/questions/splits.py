"""DATA arguments to named sets of training, validation and test questions."""

import re
from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.readers.files import in_bulk, unpacked
from kvmemnet.readers.folders import files_under, natural
from kvmemnet.readers.questions import hub
from kvmemnet.readers.questions.formats import read_tasks
from kvmemnet.records import QuestionSet

_SPLITS = {"train": "train", "training": "train", "trn": "train", "test": "test", "testing": "test", "tst": "test"}
_SPLITS |= dict.fromkeys(["valid", "validation", "dev", "val"], "valid")
_SUFFIXES = {"", ".txt", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".parquet"}


class _Part(NamedTuple):
    name: str
    source: str
    split: str | None  # None: named outright, so fit for any use
    hub_split: str = ""


def training_sets(
    data: Sequence[str | Path], encoding: str | None = None
) -> tuple[list[QuestionSet], list[QuestionSet]]:
    """The training sets and the validation sets, of which there may be none. No test file is opened."""
    found = [(str(item), _parts(str(item))) for item in data]
    training = [part for item, parts in found for part in _chosen(item, parts, "train", None)]
    validation = [part for _, parts in found for part in parts if part.split == "valid"]
    return _read(training, encoding), _read(validation, encoding)


def test_sets(data: Sequence[str | Path], encoding: str | None = None) -> list[QuestionSet]:
    chosen = []
    for item in map(str, data):
        # Hub sets often keep their test split private, and are scored on the validation split.
        fallback = ["valid"] if item.startswith(hub.PREFIX) else []
        chosen += _chosen(item, _parts(item), "test", None, *fallback)
    return _read(chosen, encoding)


def _parts(item: str) -> list[_Part]:
    if item.startswith(hub.PREFIX):
        name = item.removeprefix(hub.PREFIX).rpartition("/")[2]
        return [
            _Part(f"{name}/{split}", item, _split(split), split) for split in sorted(hub.hub_splits(item), key=natural)
        ]
    if not Path(item).is_dir():
        return [_Part(unpacked(item).stem, item, None)]
    names = {path: unpacked(path.relative_to(item)) for path in files_under(Path(item), _is_part)}
    return [_Part(name.with_suffix("").as_posix(), str(path), _split(name.stem)) for path, name in names.items()]


def _is_part(path: Path) -> bool:
    return unpacked(path).suffix.lower() in _SUFFIXES and bool(_split(unpacked(path).stem))


def _split(name: str) -> str | None:
    """The last word that names a split decides, as in train-times_test."""
    return next((_SPLITS[word] for word in reversed(re.findall("[a-z]+", name.lower())) if word in _SPLITS), None)


def _chosen(item: str, parts: list[_Part], *preferred: str | None) -> list[_Part]:
    for split in preferred:
        if chosen := [part for part in parts if part.split == split]:
            return chosen
    wanted = preferred[0]
    raise InputError(f'has no file with "{wanted}" in its name, such as qa_{wanted}.txt; add one or name a file', item)


@in_bulk()
def _read(parts: list[_Part], encoding: str | None) -> list[QuestionSet]:
    places = {Path(part.source, part.hub_split).absolute(): part for part in parts}
    sets = []
    for place, part in places.items():
        namesakes = [other for other in places if places[other].name == part.name]
        name = place.relative_to(commonpath(namesakes)).as_posix() if len(namesakes) > 1 else part.name
        tasks = read_tasks(part.source, part.hub_split, encoding)
        sets += [QuestionSet(f"{name}/{task}" if task else name, tasks[task]) for task in sorted(tasks, key=natural)]
    return sets
