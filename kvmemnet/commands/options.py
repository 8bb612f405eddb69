"""Options that several commands share."""

import math
from typing import Any

import click

from kvmemnet.system import devices

LAYOUTS = "sentence, window, window-centre, window-title, window-centre-title or selection"


class Share(click.FloatRange):
    """From 0 to 1. click's own range lets "nan" through."""

    def __init__(self) -> None:
        super().__init__(0, 1)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(share := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number from 0 to 1.", param, ctx)
        return share


model = click.option(
    "--model", metavar="DIR", help="A trained model, or `stories` for the bundled one. Default: what suits the memory."
)
memory = click.option(
    "--memory",
    metavar="SOURCE",
    multiple=True,
    help="A file, a folder, a store (*.kvm) or - for standard input. May be repeated.",
)
format = click.option(
    "--format", metavar="KIND", help="Read sources as story, triples, table or document, whatever they look like."
)
encoding = click.option(
    "--encoding", metavar="NAME", help="The encoding of text that is not Unicode, such as cp1250. Default: a guess."
)
min_confidence = click.option(
    "--min-confidence",
    type=Share(),
    metavar="X",
    help='Say "I don\'t know" below this confidence. 0 withholds nothing that was found.',
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device = click.option(
    "--device",
    type=click.Choice(devices.NAMES),
    help="Where to compute. Default: auto, which takes a CUDA GPU, and only for large networks.",
)
