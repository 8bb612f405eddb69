"""Shows how training goes, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress as bars
from rich.console import Console

from kvmemnet.commands.messages import notice
from kvmemnet.records import Progress

LINES = 10  # for a whole run, when standard error is a log


@contextmanager
def training_progress() -> Iterator[Callable[[Progress], None]]:
    live = bars.Progress(
        bars.BarColumn(None),
        bars.TextColumn("{task.description}"),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )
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
        if sys.stderr.isatty() and not live.console.is_dumb_terminal:
            live.update(task, completed=step, total=steps, description="  ".join(words))
            live.start()  # only now, so that refused input leaves no empty bar behind
        elif (line := step * LINES // max(steps, 1)) > logged:
            logged = line
            notice("  ".join(words))

    try:
        yield show
    finally:
        live.live.stop()
