"""Time and peak memory of each use, every one in a fresh process."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, partial
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter
from typing import NamedTuple

import click

from tasks import workloads
from tasks.bench import table
from tasks.triples_data import write_triples
from tasks.workloads import Workload

KVMEMNET = sys.executable, "-m", "kvmemnet"
PROBES = sys.executable, "-P", Path(__file__).with_name("probes.py")
SIZES = {"": 1, "-x10": 10}
QUICK = 5  # runs of a short command, of which the median counts


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    detail: str = ""


def run(*command: str | Path, talk: Callable[[subprocess.Popen[str]], str] | None = None) -> Cost:
    """The detail is what `talk` returns, or else what the command printed."""
    with TemporaryDirectory() as scratch:
        result, pipe = Path(scratch, "usage"), subprocess.PIPE
        with subprocess.Popen([*PROBES, "usage", result, *command], stdin=pipe, stdout=pipe, text=True) as process:
            said = talk(process) if talk else ""
            printed = process.communicate()[0]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return Cost(*json.loads(result.read_text()))._replace(detail=said or printed.strip())


def typical(runs: int, *command: str | Path) -> Cost:
    return sorted(run(*command) for _ in range(runs))[runs // 2]._replace(detail=f"median of {runs}" * (runs > 1))


def warm(seconds: Sequence[float]) -> str:
    first, *rest = seconds
    p95 = sorted(rest)[ceil(0.95 * len(rest)) - 1]
    return f"first {first:.2f} s, then p50 {1000 * median(rest):.1f} ms, p95 {1000 * p95:.1f} ms"


def shell(memory: Path, lines: Sequence[str]) -> Cost:
    def talk(process: subprocess.Popen[str]) -> str:
        assert process.stdin and process.stdout
        seconds = []
        for line in lines:
            start = perf_counter()
            print(line, "/help", sep="\n", file=process.stdin, flush=True)  # the help marks the end of the reply
            if not any(reply.startswith("  /quit") for reply in process.stdout):
                return ""
            seconds.append(perf_counter() - start)
        return warm(seconds)

    return run(*KVMEMNET, "shell", "--memory", memory, talk=talk)


def python(load: Workload) -> Cost:
    cost = run(*PROBES, "calls", load.memory, *load.questions)
    loading, *asking = json.loads(cost.detail)
    return cost._replace(detail=f"load {loading:.2f} s, {warm(asking)}")


def uses(workload: Callable[[], Workload], runs: int = 1) -> dict[str, Callable[[], Cost]]:
    """Python comes first, so that it is the row whose first answer fills any cache."""
    return {
        "python": lambda: python(workload()),
        "ask": lambda: typical(runs, *KVMEMNET, "ask", workload().questions[0], "--memory", workload().memory),
        "shell": lambda: shell(workload().memory, [f"{text.rstrip('?')}?" for text in workload().questions]),
    }


def rows(data: Path, folder: Callable[[], Path], triples: int) -> Iterator[tuple[str, Callable[[], Cost]]]:
    """Each row's files are made when a row first needs them."""

    def evaluate(workload: Callable[[], Workload]) -> Cost:
        return run(*PROBES, "evaluate", *workload().evaluate)

    def train(kind: str, times: int) -> Cost:
        cost = run(*KVMEMNET, "train", *workloads.training(kind, data, folder(), times), "--out", folder())
        return cost._replace(detail=cost.detail.rpartition("(")[2].rstrip(")."))

    @cache
    def stored() -> tuple[Workload, Cost]:
        source, store = folder() / "triples.txt", folder() / "triples.kvm"
        asked = [question.text for question in write_triples(source, triples)]
        cost = run(*KVMEMNET, "memory", "add", store, source)
        return Workload(store, asked), cost._replace(detail=f"{triples:,} triples, {store.stat().st_size >> 20} MB")

    yield "help", partial(typical, QUICK, *KVMEMNET, "--help")
    yield "torch", partial(typical, QUICK, sys.executable, "-c", "import torch")
    for make in workloads.stories, workloads.kb, workloads.documents:
        for size, times in SIZES.items():
            workload = cache(lambda make=make, times=times: make(data, folder(), times))
            measures = uses(workload, QUICK if (make, times) == (workloads.stories, 1) else 1)
            measures |= {"evaluate": partial(evaluate, workload), "train": partial(train, make.__name__, times)}
            yield from ((f"{make.__name__}{size}.{use}", measure) for use, measure in measures.items())
    yield "store.add", lambda: stored()[1]
    yield from ((f"store.{use}", measure) for use, measure in uses(lambda: stored()[0]).items())
    yield "store.tell", lambda: shell(stored()[0].memory, [f"Film {n} | has_genre | Drama" for n in range(50)])


@click.command()
@click.argument("data", default="data", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", multiple=True, metavar="ROW", help="Rows to run, such as 'kb*'. Default: all but '*.train'.")
@click.option("--peer", multiple=True, metavar="ROW=COMMAND", help="Run this command too, and compare it with a row.")
@click.option("--triples", default=1_000_000, type=click.IntRange(100), show_default=True, help="Size of the store.")
def main(data: Path, only: tuple[str, ...], peer: tuple[str, ...], triples: int) -> None:
    """Time and peak memory, at the usual size and at ten times that.

    The rows are help, torch (its bare import), store.add, .python, .ask, .shell and .tell, and KIND.USE. KIND is
    stories, kb or documents, with or without -x10. USE is python, ask, shell, evaluate or train.
    """
    work = click.get_current_context().with_resource(TemporaryDirectory())
    every = dict(rows(data, lambda: Path(mkdtemp(dir=work)), triples))
    peers = [text.partition("=")[::2] for text in peer]
    unknown = [pattern for pattern in only if not any(fnmatchcase(row, pattern) for row in every)]
    if unknown := unknown + [row for row, command in peers if row not in every or not command]:
        raise click.UsageError(f"Cannot use {unknown[0]!r}. The rows are {', '.join(every)}.")
    results = []
    try:
        for row, measure in every.items():
            rivals = [command for name, command in peers if name == row]
            if rivals or (any(fnmatchcase(row, pattern) for pattern in only) if only else not row.endswith(".train")):
                print(f"timing {row}", file=sys.stderr)
                results.append((row, ours := measure()))
                for command in rivals:
                    cost = run("sh", "-c", f"exec >&2; {command}")
                    ratio = f"{cost.seconds / ours.seconds:.2f} times our time"
                    results.append((f"{row}, peer", cost._replace(detail=ratio)))
    except subprocess.CalledProcessError as error:
        raise click.ClickException(f"{row} failed with status {error.returncode}.") from None
    finally:  # a failure or Ctrl-C keeps what was measured
        cells = ([row, f"{c.seconds:.2f}", f"{c.cpu:.2f}", f"{c.megabytes:.0f}", c.detail] for row, c in results)
        table(["row", "seconds", "CPU seconds", "peak MB", "detail"], cells)
