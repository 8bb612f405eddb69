"""kvmemnet shell"""

from typing import Any

import click

import kvmemnet
from kvmemnet.commands import options


@click.command()
@options.model
@options.memory
@options.format
@options.encoding
@options.min_confidence
@options.device
def shell(memory: tuple[str, ...], **given: Any) -> None:
    """Type facts and ask questions.

    A statement is remembered and a question is answered. /help lists the shell's commands. Changes are saved to
    the first store in --memory, which is created if need be. Other sources are only read.

    \b
    Example:
      echo "Ana went to the attic. Where is Ana?" | kvmemnet shell --memory house.kvm
    """
    from kvmemnet.commands.conversation import Conversation
    from kvmemnet.memory.store.origins import is_store
    from kvmemnet.memory.store.store import Store

    if "-" in memory:
        raise click.UsageError("The shell reads its own lines from standard input, so --memory cannot be -.")
    store = next((Store(source, create=True) for source in memory if is_store(source)), None)
    try:
        qa = kvmemnet.load(memory=memory, **given)
    except BaseException:
        if store:
            store.discard()
        raise
    if store:
        store.close()
    Conversation(qa, given["encoding"]).run()
