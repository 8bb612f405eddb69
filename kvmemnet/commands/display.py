"""Draws answers and reports on standard output."""

import sys

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kvmemnet.commands.messages import visible
from kvmemnet.records import Answer, Fact, Read, Report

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
    if not fact.source:
        return ""
    return f"  ({fact.source}:{fact.line})" if fact.line else f"  ({fact.source})"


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
    def cells(name: str, part: Report) -> list[Text]:
        shares = (getattr(part, field) for field in SCORES)
        return [text(name), text(f"{part.questions:,}"), *(text("-" if s is None else f"{s:.1%}") for s in shares)]

    numbers = (Column(header, justify="right", no_wrap=True) for header in ("Questions", *SCORES.values()))
    table = Table(Column("Set", overflow="fold"), *numbers, box=None, pad_edge=False)
    for part in report.sets:
        table.add_row(*cells(part.name, part))
    table.add_row(*cells("Total", report), style="bold")
    Output().print(table)
