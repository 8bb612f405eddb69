"""kvmemnet shell"""

import click

import kvmemnet
from kvmemnet.commands import options


@click.command()
@options.model
@options.memory
@options.format
@options.min_confidence
def shell(model: str | None, memory: tuple[str, ...], format: str | None, min_confidence: float | None) -> None:
    """Type facts and ask questions.

    A statement is remembered and a question is answered. /help lists the shell's commands. Changes are saved to
    the first store in --memory, which is created if need be. Other sources are only read.

    \b
    Example:
      echo "Ana went to the attic. Where is Ana?" | kvmemnet shell --memory house.kvm
    """
    from kvmemnet.commands.conversation import Conversation
    from kvmemnet.memory.store import Store, is_store

    if "-" in memory:
        raise click.UsageError("The shell reads its own lines from standard input, so --memory cannot be -.")
    store = next((Store(source, create=True) for source in memory if is_store(source)), None)
    try:
        qa = kvmemnet.load(model, memory=memory, format=format, min_confidence=min_confidence)
    except BaseException:
        if store:
            store.discard()
        raise
    Conversation(qa).run()
