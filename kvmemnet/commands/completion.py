"""What the Tab key offers for each parameter. Values are checked by the library, not here."""

from typing import get_args, get_type_hints

import click
from click.shell_completion import CompletionItem

PATHS = {"config", "data", "html", "memory", "model", "out", "predictions", "source", "sources", "start_from", "store"}


class Word(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return click.Choice(choices(param.name or "")).shell_complete(ctx, param, incomplete)


def choices(name: str) -> list[str]:
    from kvmemnet.settings import Settings

    if name == "name":
        from kvmemnet.system.downloads.archives import ARCHIVES

        return list(ARCHIVES)
    if name == "encoding":
        from encodings.aliases import aliases

        return sorted(set(aliases.values()))
    if name == "format":
        from kvmemnet.readers import FORMATS

        return list(FORMATS)
    return list(get_args(get_type_hints(Settings).get("slots" if name == "layout" else name)))


def complete(command: click.Command) -> None:
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = click.Path(readable=False) if parameter.name in PATHS else Word()
    for child in getattr(command, "commands", {}).values():
        complete(child)
