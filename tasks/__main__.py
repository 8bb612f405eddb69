"""Each module of this folder that defines a click command `main` is a benchmark."""

import importlib
import pkgutil

import click

import tasks


@click.group(help=tasks.__doc__)
def benchmarks() -> None:
    pass


for found in pkgutil.iter_modules(tasks.__path__):
    if found.name != "__main__" and hasattr(module := importlib.import_module(f"tasks.{found.name}"), "main"):
        benchmarks.add_command(module.main, found.name.replace("_", "-"))

benchmarks(prog_name="python -m tasks")
