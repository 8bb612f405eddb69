"""Shows how training and downloads go, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress as bars
from rich.console import Console

from kvmemnet.commands.messages import notice
from kvmemnet.records import Progress

LINES = 10  # for a whole run, when standard error is a log


def _bar(*columns: bars.ProgressColumn) -> bars.Progress:
    console = Console(stderr=True)
    return bars.Progress(bars.BarColumn(None), *columns, console=console, refresh_per_second=4, redirect_stdout=False)


def _can_draw(live: bars.Progress) -> bool:
    return sys.stderr.isatty() and not live.console.is_dumb_terminal


@contextmanager
def download_progress() -> Iterator[Callable[[int, int | None], None]]:
    live = _bar(bars.DownloadColumn(), bars.TimeRemainingColumn())
    task = live.add_task("")

    def show(done: int, total: int | None) -> None:
        if _can_draw(live):
            live.update(task, completed=done, total=total)
            live.start()

    try:
        yield show
    finally:
        live.live.stop()


@contextmanager
def training_progress() -> Iterator[Callable[[Progress], None]]:
    live = _bar(bars.TextColumn("{task.description}"))
    task = live.add_task("")
    first: tuple[int, float] | None = None  # a resumed run does not start at step 0
    logged = -1

    def show(progress: Progress) -> None:
        nonlocal first, logged
        step, steps, loss, accuracy = progress
        first = first or (step, monotonic())
        words = [f"step {step}/{steps}", f"loss {loss:.3f}"]
        if accuracy is not None:
            words.append(f"validation {accuracy:.1%}")
        if step > first[0]:
            left = round((monotonic() - first[1]) / (step - first[0]) * (steps - step))
            words.append(f"{left // 60}:{left % 60:02} left")
        if _can_draw(live):
            live.update(task, completed=step, total=steps, description="  ".join(words))
            live.start()  # only now, so that refused input leaves no empty bar behind
        elif (line := step * LINES // max(steps, 1)) > logged:
            logged = line
            notice("  ".join(words))

    try:
        yield show
    finally:
        live.live.stop()
