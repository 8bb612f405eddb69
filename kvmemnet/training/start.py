"""Sets a run up: the split, the settings, and a new, resumed or fine-tuned model."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import torch
from filelock import FileLock, Timeout

from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import UNKNOWN, Lexicon
from kvmemnet.networks.designs import design_of
from kvmemnet.networks.model import Model
from kvmemnet.networks.weights import CHECKPOINT, CONFIG, LEXICON, LOCK, WEIGHTS
from kvmemnet.records import Fact, Kind, Progress, Question, QuestionSet
from kvmemnet.settings import Settings
from kvmemnet.system import processes
from kvmemnet.system.atomic import contents
from kvmemnet.training.advice import advice
from kvmemnet.training.run import Run
from kvmemnet.training.workers import TorchrunWorkers, Worker, workers_for

HELD_OUT = 0.05  # of the training stories, when no validation files are given
MOST_VALIDATION = 4000
LONGEST_STORY = 100  # sentences; longer plain text that all the questions share is read as documents
PAPER_ONLY = "slots", "attention", "score", "heads", "vectors"
# These are fixed once there are weights.
SHAPE = "network", "hops", "width", "layers", "pronouns", "chains", "replies", "slots", "score", "heads", "vectors"
UNFINISHED = LEXICON, WEIGHTS, CHECKPOINT  # written before the configuration
FINE_RATE = 0.25  # of the usual learning rates


def train_sets(
    training: Sequence[QuestionSet],
    validation: Sequence[QuestionSet],
    memory: Sequence[Fact],
    out: Path,
    resume: bool,
    base: Model | None,
    given: dict[str, Any],
    parts: dict[str, Any],
    report: Callable[[Progress], None],
) -> Progress:
    files, held_out = split(training, validation)
    questions = [question for file in files for question in file]
    run: Run | None = None  # in the first process alone

    def begin() -> tuple[Kind, Settings, Lexicon]:
        nonlocal run
        if resuming := resume and (out / CONFIG).exists():
            model = Model.open(out, **parts)
            keep(model.settings, given, given.keys() - {"threads"}, out)
            if not (out / CHECKPOINT).exists():
                raise InputError("this model has no checkpoint; to train it further, use --from and a new --out", out)
        else:
            refuse_full(out)
            model = new_model(questions, memory, base, given, parts)
        run = Run(Worker(model, questions, held_out, memory), out, files)
        stack.enter_context(claimed(out, resuming))
        if resuming:
            run.restore()
        else:
            model.save(out, run.tensors())
        return model.kind, model.settings, model.lexicon

    with ExitStack() as stack:
        kind, settings, lexicon = processes.by_first(begin)
        stack.enter_context(computing(given.get("threads") or settings.threads))
        if not run:
            return TorchrunWorkers(
                Worker(Model(kind, settings, lexicon, **parts), questions, held_out, memory)
            ).follow()
        workers = workers_for(run.worker)
        stack.callback(workers.close)
        last = workers.finish(run.train(workers, report))
        for message in advice(run.result()):
            logging.getLogger("kvmemnet").warning(message)
        return last


@contextmanager
def computing(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    torch.set_flush_denormal(True)  # shut gates are full of denormal numbers, which are very slow
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


@contextmanager
def claimed(out: Path, resuming: bool) -> Iterator[None]:
    """One run at a time in a folder. The system lifts the lock of a run that is killed."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(out / LOCK).acquire(timeout=1)
    except Timeout:
        raise InputError("another run is training in this folder; wait for it, or give another --out", out) from None
    with held:
        if not resuming:
            refuse_full(out)  # another run may have come and gone
        try:
            yield
        finally:
            for name in UNFINISHED if not (out / CONFIG).exists() else ():
                (out / name).unlink(missing_ok=True)


def refuse_full(out: Path) -> None:
    """A run that was killed before it had a model leaves its lock and some files, which may be replaced."""
    names = {path.name for path in contents(out)} if out.is_dir() else {out.name} if out.exists() else set()
    if names and not (out.is_dir() and LOCK in names and names <= {LOCK, *UNFINISHED}):
        raise InputError("--out must be a new or empty folder; to go on with a run there, add --resume", out)


def keep(settings: Settings, given: dict[str, Any], names: Any, source: str | Path) -> None:
    for name, value in asdict(settings.changed(**given)).items():
        if name in names and value != getattr(settings, name):
            raise InputError(f"the model has {name} = {getattr(settings, name)}, which cannot change now", source)


def split(
    training: Sequence[QuestionSet], validation: Sequence[QuestionSet]
) -> tuple[list[list[Question]], list[Question]]:
    """The labelled questions of each training file, and those to validate on. A story is never in both."""
    files = [[q for q in questions if q.answers is not None] for _, questions in training]
    held_out = [q for _, questions in validation for q in questions if q.answers is not None]
    if not any(files):
        raise InputError("no training question has an answer; see docs/formats.md for how to give them")
    random = Random(0)
    for file in files if not held_out else ():
        stories = defaultdict(list)
        for number, question in enumerate(file):
            stories[question.story or number].append(number)
        share = min(HELD_OUT, MOST_VALIDATION / sum(map(len, files)))
        chosen = {n for story in random.sample(list(stories.values()), int(share * len(stories))) for n in story}
        held_out += [file[number] for number in sorted(chosen)]
        file[:] = [question for number, question in enumerate(file) if number not in chosen]
    return [file for file in files if file], random.sample(held_out, min(len(held_out), MOST_VALIDATION))


def new_model(
    questions: list[Question], memory: Sequence[Fact], base: Model | None, given: dict[str, Any], parts: dict[str, Any]
) -> Model:
    facts = memory or next((question.context for question in questions if question.context), ())
    if not facts:
        raise InputError("the questions come with no story; give the facts with --memory", questions[0].source)
    kind: Kind = facts[-1].kind
    if (
        kind == "story"
        and memory
        and questions[0].match != "reply"
        and (base.kind == "document" if base else len(memory) > LONGEST_STORY)
    ):
        kind = "document"
    if base and base.kind != kind:
        raise InputError(f"--from is a {base.kind} model, but this memory is of the kind {kind}")
    given = {"replies": any(question.match == "reply" for question in questions)} | given
    design = design_of(base.settings if base else Settings().changed(**given), kind)
    settings = Settings().changed(**{**design.preset, **given})
    if base:
        keep(base.settings, given, SHAPE, "--from")
        gentle = {"rate": FINE_RATE * settings.rate, "matrix_rate": FINE_RATE * settings.matrix_rate}
        settings = base.settings.changed(**{"steps": 0, "threads": 0, "batch": settings.batch, **gentle, **given})
    for name in PAPER_ONLY if settings.network != "paper" else ():
        if getattr(settings, name) != getattr(Settings(), name):
            raise InputError(f"{name} is a setting of the paper's network; add --network paper")
    settings = settings.changed(steps=settings.steps or design.steps(len(questions)))
    torch.manual_seed(settings.seed)
    model = Model(kind, settings, design.lexicon(questions, memory, base.lexicon if base else Lexicon()), **parts)
    if base:
        weights = model.state_dict()
        for name, old in base.state_dict().items():
            if name.endswith("embedding.weight") and len(old) == len(base.lexicon.vocabulary):
                weights[name][:] = old[UNKNOWN]  # a new word starts as what it was: unknown
            weights[name][tuple(map(slice, old.shape))] = old
    return model
