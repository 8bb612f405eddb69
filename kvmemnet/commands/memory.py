"""kvmemnet memory"""

import json
from collections.abc import Iterable

import click

import kvmemnet
from kvmemnet.commands import options
from kvmemnet.commands.messages import counted, visible


@click.group()
def memory() -> None:
    """Keep facts in a store, one *.kvm file that --memory reads.

    \b
    Example:
      echo "Ana went to the attic." | kvmemnet memory add house.kvm -
      kvmemnet memory show house.kvm
    """


@memory.command()
@click.argument("store")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.format
@options.encoding
def add(store: str, sources: tuple[str, ...], format: str | None, encoding: str | None) -> None:
    """Save facts in a store, creating it if need be.

    A file or folder that is added again replaces what came from it, and keeps its place in time and its
    --format and --encoding. Standard input (-) is appended. If any source is refused, nothing changes.

    \b
    Example:
      echo "Ana went to the attic." > house.txt
      kvmemnet memory add house.kvm house.txt
    """
    from kvmemnet.memory.sources import add_to_store

    added = add_to_store(store, sources, format, encoding)
    kept = f" Kept {counted(added.kept, 'fact')} of files that had not changed." if added.kept else ""
    erased = f" Erased {counted(added.erased, 'old fact')}." if added.erased else ""
    print(visible(f"Saved {counted(added.read, 'fact')} in {store}.{kept}{erased}"))


@memory.command()
@click.argument("store")
@click.option(
    "--source",
    "sources",
    metavar="PATH",
    multiple=True,
    help="Forget all that came from this file or folder, even a deleted one. May be repeated.",
)
@click.option(
    "--id", "ids", type=int, metavar="N", multiple=True, help="Forget the fact that has this id. May be repeated."
)
def forget(store: str, sources: tuple[str, ...], ids: tuple[int, ...]) -> None:
    """Erase facts from a store.

    They stay out when their file or folder is added again. `memory show` and `ask --json` give the ids. If any id
    or source is unknown, nothing changes.

    \b
    Example:
      echo "Ana went to the attic." > house.txt
      kvmemnet memory add house.kvm house.txt
      kvmemnet memory forget house.kvm --source house.txt
    """
    if not (sources or ids):
        raise click.UsageError("Give --source or --id.")
    from kvmemnet.memory.sources import forget_in_store

    print(f"Forgot {counted(forget_in_store(store, ids, sources), 'fact')}.")


@memory.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.format
@options.encoding
@click.option("--slots", "layout", metavar="LAYOUT", help=f"Lay text out as {options.LAYOUTS}.")
@options.as_json
def show(sources: tuple[str, ...], format: str | None, encoding: str | None, layout: str | None, as_json: bool) -> None:
    """List the slots that sources become.

    Each has its fact's id, its key, its value where that differs, and its source and line. Beside a store,
    facts from anywhere else have negative ids.

    \b
    Example:
      echo "Ana went to the attic." | kvmemnet memory show - --json
    """
    from kvmemnet.commands.display import fact_line

    slots = kvmemnet.slots(sources, format=format, layout=layout, encoding=encoding)
    if as_json:
        print_array({"id": id, "key": key, "value": value} | fact.to_json() for id, fact, key, value in slots)
    else:
        for id, fact, key, value in slots:
            print(fact_line(id, fact, key if key == value else f"{key} -> {value}"))


def print_array(records: Iterable[object]) -> None:
    """A record at a time, since there may be millions."""
    before = "["
    for record in records:
        print(before + json.dumps(record), end="")
        before = ",\n "
    print("[]" if before == "[" else "]")
