"""Rebuilds the table network that ships in the package."""

import click
import torch

from kvmemnet.commands.progress import training_progress
from kvmemnet.networks.tables import WEIGHTS
from kvmemnet.training.tables import teach


@click.command()
def main() -> None:
    """Trains on invented schemas, and replaces the bundled weights."""
    torch.set_num_threads(1)  # more gain nothing, and would change the result
    torch.set_flush_denormal(True)
    with training_progress() as report:
        teach(WEIGHTS, report=report)
