"""Writes an invented task as files, for the demonstration."""

import json
from pathlib import Path
from random import Random

import click

from tasks.chains import FAMILIES, TRAINED_STEPS, TRAINING, generated

TEST = 200  # questions
PARTS = {"train": (TRAINED_STEPS, TRAINING), "8_steps_test": ((8,), TEST), "12_steps_test": ((12,), TEST)}


@click.command()
@click.argument("task", type=click.Choice(list(FAMILIES["invented"])))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
def main(task: str, out: Path) -> None:
    """Writes questions about chains of up to 4 steps to train on, and of 8 and 12 to test on, in a new folder."""
    out.mkdir(parents=True)
    random = Random(0)
    for name, (steps, count) in PARTS.items():
        with (out / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for question in generated(FAMILIES["invented"][task], steps, count, random).questions:
                context = [fact.text for fact in question.context or ()]
                print(
                    json.dumps({"question": question.text, "context": context, "answers": question.answers}), file=file
                )
