"""kvmemnet evaluate"""

import json

import click

import kvmemnet
from kvmemnet.commands import options
from kvmemnet.commands.messages import notice
from kvmemnet.errors import InputError


@click.command()
@click.argument("data", nargs=-1, required=True)
@options.model
@options.memory
@options.format
@options.min_confidence
@options.as_json
@click.option("--predictions", metavar="FILE", help="Write each answer as a line of JSON, in input order.")
@click.option(
    "--min-accuracy", type=click.FloatRange(0, 1), metavar="X", help="Exit with 1 if accuracy is below this share."
)
def evaluate(
    data: tuple[str, ...],
    model: str | None,
    memory: tuple[str, ...],
    format: str | None,
    min_confidence: float | None,
    as_json: bool,
    predictions: str | None,
    min_accuracy: float | None,
) -> None:
    """Score a model on questions, file by file.

    DATA is a file of questions, a folder (its test files are used) or hf:NAME for a Hub data set.

    \b
    Example:
      kvmemnet generate --out practice
      kvmemnet evaluate practice --min-accuracy 0.9
    """
    report = kvmemnet.evaluate(
        data, model=model, memory=memory, format=format, min_confidence=min_confidence, predictions=predictions
    )
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        from kvmemnet.commands.display import show_report

        show_report(report)
    if min_accuracy is None:
        return
    if report.accuracy is None:
        raise InputError("--min-accuracy needs questions with answers, and these have none")
    if not report.accuracy >= min_accuracy:  # not `<`, which would let "nan" pass anything
        notice(f"Accuracy {report.accuracy:g} is below --min-accuracy {min_accuracy:g}.")
        raise SystemExit(1)
