"""kvmemnet evaluate"""

import json
from typing import Any

import click

import kvmemnet
from kvmemnet.commands import options
from kvmemnet.commands.messages import notice
from kvmemnet.errors import InputError
from kvmemnet.system.processes import is_first


@click.command()
@click.argument("data", nargs=-1, required=True)
@options.model
@options.memory
@options.format
@options.encoding
@options.min_confidence
@options.as_json
@click.option("--predictions", metavar="FILE", help="Write each answer as a line of JSON, in input order.")
@click.option("--html", metavar="FILE", help="Draw the scores, calibration and mistakes in one self-contained page.")
@click.option("--min-accuracy", type=options.Share(), metavar="X", help="Exit with 1 if accuracy is below this share.")
@options.device
def evaluate(data: tuple[str, ...], as_json: bool, min_accuracy: float | None, **given: Any) -> None:
    """Score a model on questions, file by file.

    DATA is a file of questions, a folder (its test files are used) or hf:NAME for a Hub data set.

    \b
    Example:
      kvmemnet generate --out practice --questions 20
      kvmemnet evaluate practice --html report.html --min-accuracy 0.8
    """
    report = kvmemnet.evaluate(data, **given)
    if not is_first():
        return
    if as_json:
        print(json.dumps(report.to_json()))
    else:
        from kvmemnet.commands.display import show_report

        show_report(report)
    if min_accuracy is None:
        return
    if report.accuracy is None:
        raise InputError("--min-accuracy needs questions with answers, and these have none")
    if report.accuracy < min_accuracy:
        notice(f"Accuracy {report.accuracy:g} is below --min-accuracy {min_accuracy:g}.")
        raise SystemExit(1)
