"""Draws answers and reports on standard output."""

import sys

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kvmemnet.commands.messages import visible
from kvmemnet.records import Answer, Coverage, Fact, Read, Report

BAR = 20  # characters for a weight of 1
SCORES = {"accuracy": "Accuracy", "hits_at_1": "Hits@1", "f1": "F1", "token_f1": "Token F1", "abstained": "Abstained"}


class Output(Console):
    def __init__(self) -> None:
        # A pipe has no width, and wrapped cells would defeat grep.
        super().__init__(width=None if sys.stdout.isatty() else 1000)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means --min-accuracy missed


def text(value: str, style: str = "") -> Text:
    """A plain str would be read as markup."""
    return Text(visible(value), style)


def place(fact: Fact) -> str:
    return f"  ({fact.place})" if fact.place else ""


def fact_line(id: int, fact: Fact, words: str) -> str:
    """Plain, because rich is too slow for long lists."""
    return visible(f"{id:>4}  {words}{place(fact)}")


def show_answer(answer: Answer) -> None:
    out = Output()
    separator = "; " if any("," in member for member in answer.answers) else ", "
    said = text(separator.join(answer.answers), "bold green") if answer.answers else text("I don't know", "yellow")
    out.print(said + text(f"  (confidence {answer.confidence:.2f})", "not bold dim default"), soft_wrap=True)
    for fact in answer.evidence:
        out.print(text(f"  {fact.text}") + text(place(fact), "dim"), soft_wrap=True)
    for number, reads in enumerate(answer.hops or [], 1):
        out.print(text(f"Hop {number}", "bold"))
        out.print(hop_table(reads, "#" if out.options.ascii_only else "█") if reads else text("  nothing read", "dim"))


def hop_table(reads: list[Read], block: str) -> Table:
    columns = Column("Key", overflow="fold"), Column("Value", overflow="fold"), Column("Weight", width=BAR + 5)
    table = Table(*columns, box=None, header_style="dim", padding=(0, 0, 0, 2))
    for key, value, weight in reads:
        table.add_row(
            text(key), text(value), text(f"{weight:.2f} ") + text(block * round(min(weight, 1) * BAR), "cyan")
        )
    return table


def show_report(report: Report) -> None:
    scores = SCORES if report.dialogues is None else SCORES | {"dialogues": "Dialogues"}

    def cells(name: str, part: Report) -> list[Text]:
        shares = ("-" if (share := getattr(part, field)) is None else f"{share:.1%}" for field in scores)
        error = "-" if part.calibration_error is None else f"{part.calibration_error:.3f}"
        return [*map(text, (name, f"{part.questions:,}", *shares, error))]

    numbers = (Column(header, justify="right", no_wrap=True) for header in ("Questions", *scores.values(), "ECE"))
    table = Table(Column("Set", overflow="fold"), *numbers, box=None, pad_edge=False)
    for part in report.sets:
        table.add_row(*cells(part.name, part))
    table.add_row(*cells("Total", report), style="bold")
    out = Output()
    out.print(table)
    if report.coverage:
        out.print()
        out.print(coverage_table(report.coverage))
    if any(report.misses.values()):
        out.print(text("Misses: " + ", ".join(f"{count:,} {miss}" for miss, count in report.misses.items())))


def coverage_table(points: list[Coverage]) -> Table:
    thresholds = (Column(f"{point.min_confidence:g}", justify="right") for point in points)
    table = Table("Min confidence", *thresholds, box=None, pad_edge=False)
    table.add_row("Coverage", *(f"{point.coverage:.1%}" for point in points))
    table.add_row("Accuracy", *(f"{point.accuracy:.1%}" for point in points))
    return table
