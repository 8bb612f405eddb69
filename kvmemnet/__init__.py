"""A key-value memory network. Importing this is quick: torch loads with the first call that needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kvmemnet.errors import InputError
from kvmemnet.records import Answer, Fact, Progress, Question, QuestionSet, Report
from kvmemnet.system import devices

if TYPE_CHECKING:
    from kvmemnet.answerer import Answerer

__all__ = [
    "Answer",
    "Fact",
    "InputError",
    "Progress",
    "Question",
    "QuestionSet",
    "Report",
    "evaluate",
    "load",
    "slots",
    "train",
]

Name = str | PathLike[str]
Sources = Name | Iterable[Name]
Data = Name | QuestionSet | Iterable[Name | QuestionSet]


def load(
    model: Name | None = None,
    memory: Sources = (),
    format: str | None = None,
    min_confidence: float | None = None,
    parts: Mapping[str, Any] | None = None,
    device: str | None = None,
    encoding: str | None = None,
) -> Answerer:
    """Opens these sources as a memory, to be read by `model` or else by whichever networks suit it."""
    from kvmemnet.answerer import Answerer
    from kvmemnet.memory.sources import open_memory
    from kvmemnet.networks.model import Model

    devices.choose(device)
    if parts and model is None:
        raise InputError("`parts` replace those of one model; name it, such as `stories`")
    opened = None if model is None else Model.open(model, **parts or {})
    return Answerer(opened, open_memory(memory, format, encoding), min_confidence)


def train(
    data: Data,
    out: Name,
    memory: Sources = (),
    format: str | None = None,
    resume: bool = False,
    start_from: Name | None = None,
    config: Name | None = None,
    progress: Callable[[Progress], None] | None = None,
    parts: Mapping[str, Any] | None = None,
    device: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Progress:
    """Trains a model and saves it in `out`. Keywords are fields of `Settings`, and override the `config` file."""
    from kvmemnet.memory.prose.document_rows import as_text
    from kvmemnet.memory.sources import open_memory
    from kvmemnet.networks.model import Model
    from kvmemnet.readers import training_sets
    from kvmemnet.settings import Settings, read_config
    from kvmemnet.training.start import train_sets

    devices.choose(device)
    given = (read_config(Path(config)) if config else {}) | settings
    Settings().changed(**given)  # a wrong setting is refused before the data is read
    names, sets = _parted(data)
    training, validation = training_sets(names, encoding) if names else ([], [])
    base = Model.open(start_from, **parts or {}) if start_from else None
    facts, report = as_text(open_memory(memory, format, encoding).facts), progress or (lambda _: None)
    return train_sets(training + sets, validation, facts, Path(out), resume, base, given, dict(parts or {}), report)


def evaluate(
    data: Data,
    model: Name | None = None,
    memory: Sources = (),
    format: str | None = None,
    min_confidence: float | None = None,
    predictions: Name | None = None,
    parts: Mapping[str, Any] | None = None,
    html: Name | None = None,
    device: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Answers and scores the test questions. `predictions` gets one JSON object a question, and `html` a picture."""
    from kvmemnet.evaluation.marking import evaluate_sets
    from kvmemnet.readers import test_sets
    from kvmemnet.system.outputs import refuse_inputs, writing
    from kvmemnet.system.processes import is_first

    (names, sets), (sources, _) = _parted(data), _parted(memory)
    sets = (test_sets(names, encoding) if names else []) + sets
    read = {question.source for found in sets for question in found.questions}
    refuse_inputs([predictions, html], [*read, model], sources)
    with writing(predictions if is_first() else None) as lines, writing(html if is_first() else None) as page:
        qa = load(model, sources, format, min_confidence, parts, device, encoding)
        return evaluate_sets(qa, sets, predictions is not None, html is not None, lines, page)


def slots(
    memory: Sources, format: str | None = None, layout: str | None = None, encoding: str | None = None
) -> Iterable[tuple[int, Fact, str, str]]:
    """The slots that these sources become: each one's fact with its id, its key and its value."""
    from kvmemnet.memory.paper.layouts import shown
    from kvmemnet.memory.sources import open_memory
    from kvmemnet.settings import Settings

    chosen = None if layout is None else Settings().changed(slots=layout).slots
    held = open_memory(memory, format, encoding)

    def stream() -> Iterator[tuple[int, Fact, str, str]]:
        for kind, run in groupby(held.numbered(), lambda pair: pair[1].kind):
            # There may be millions of triples, while the entities of a text are found from the whole of it.
            while batch := list(islice(run, 1000 if kind == "triples" else None)):
                yield from ((*batch[n], key, value) for n, key, value in shown([fact for _, fact in batch], chosen))

    return stream()


def _parted(data: Data) -> tuple[list[str], list[QuestionSet]]:
    items = [data] if isinstance(data, str | PathLike | QuestionSet) else list(data)
    return [str(i) for i in items if not isinstance(i, QuestionSet)], [i for i in items if isinstance(i, QuestionSet)]
