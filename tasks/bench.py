"""What the benchmarks share: their options, timed training and tables."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

import kvmemnet

data_argument = click.argument("data", default="data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def benchmark(function: Callable[..., None]) -> click.Command:
    """Makes a command of function(data, runs, threads, ...)."""

    def folder(context: click.Context, _: click.Parameter, given: Path | None) -> Path:
        return given or Path(context.with_resource(TemporaryDirectory()))

    for decorate in (
        click.option("--threads", default=0, help="CPU threads for training; all by default."),
        click.option("--runs", type=Path, callback=folder, help="Keep the models here, and reuse those present."),
        data_argument,
    ):
        function = decorate(function)
    return click.command()(function)


def trained(data: Any, out: Path, **options: Any) -> str:
    """Trains into `out`, or finishes the run there. Returns the time that it took, if it ran from the start."""
    fresh, wall, cpu = not out.exists(), time.perf_counter(), time.process_time()
    print(f"training {out.name}", file=sys.stderr)
    kvmemnet.train(data, out, resume=True, **options)
    return f"{time.perf_counter() - wall:.0f} s ({time.process_time() - cpu:.0f} s CPU)" if fresh else "reused"


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{100 * share:.{digits}f}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, ready for the docs."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    print(flush=True)
