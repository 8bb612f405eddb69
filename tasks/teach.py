"""Rebuilds the table network that ships in the package."""

from pathlib import Path

import click
import torch

from kvmemnet.commands.progress import training_progress
from kvmemnet.networks.tables import FOLDER
from kvmemnet.training.tables import teach
from tasks.bench import data_argument
from tasks.calibrate import calibrate_tables


@click.command()
@data_argument
def main(data: Path) -> None:
    """Trains on invented schemas, replaces the bundled weights, and calibrates them on DATA."""
    torch.set_num_threads(1)  # more gain nothing, and would change the result
    torch.set_flush_denormal(True)
    with training_progress() as report:
        teach(FOLDER, report=report)
    calibrate_tables(data)
