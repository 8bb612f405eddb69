"""Sets a run up: the split, the settings, and a new, resumed or fine-tuned model."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import torch

from kvmemnet.designs import DESIGNS
from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import UNKNOWN, Lexicon
from kvmemnet.model import Model
from kvmemnet.records import Fact, Kind, Progress, Question, QuestionSet
from kvmemnet.settings import Settings
from kvmemnet.training.loop import CHECKPOINT, Run
from kvmemnet.weights import CONFIG

HELD_OUT = 0.05  # of the training stories, when no validation files are given
MOST_VALIDATION = 4000
LONGEST_STORY = 100  # sentences; longer plain text that all the questions share is read as documents
PAPER_ONLY = "slots", "attention", "score", "heads"
SHAPE = "network", "hops", "width", "layers", "slots", "score", "heads"  # fixed once there are weights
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
    if resume and (out / CONFIG).exists():
        model = Model.open(out, **parts)
        keep(model.settings, given, given.keys() - {"threads"}, out)
    else:
        refuse_full(out)
        model = new_model([question for file in files for question in file], memory, base, given, parts)
    run = Run(model, out, files, held_out, memory)
    if (out / CHECKPOINT).exists():
        run.restore()
    elif not (out / CONFIG).exists():
        model.save(out)
    threads = torch.get_num_threads()
    torch.set_num_threads(given.get("threads") or model.settings.threads or threads)
    torch.set_flush_denormal(True)  # shut gates are full of denormal numbers, which are very slow
    try:
        return run.train(report)
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def refuse_full(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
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
    if kind == "story" and memory and (base.kind == "document" if base else len(memory) > LONGEST_STORY):
        kind = "document"
    if base and base.kind != kind:
        raise InputError(f"--from is a {base.kind} model, but this memory is of the kind {kind}")
    settings = Settings().changed(**given)
    design = DESIGNS[(base.settings if base else settings).network, kind]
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
