"""Options that several commands share."""

import click

from kvmemnet import devices

LAYOUTS = "sentence, window, window-centre, window-title, window-centre-title or selection"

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
min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    metavar="X",
    help='Say "I don\'t know" below this confidence. 0 withholds nothing that was found.',
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device = click.option(
    "--device",
    type=click.Choice(devices.NAMES),
    help="Where to compute. Default: auto, which takes a GPU only for large networks.",
)
