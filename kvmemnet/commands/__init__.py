"""The command line. Anything slow to import is imported by the command that needs it, so --help is quick."""

import io
import logging
import os
import sys
from typing import Any

import click

from kvmemnet.commands import ask, data, evaluate, memory, shell, train
from kvmemnet.commands.completion import complete
from kvmemnet.commands.messages import NOTICES, complain, notice, visible
from kvmemnet.errors import InputError


class Commands(click.Group):
    """Turns failures into a line on standard error and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except BrokenPipeError:
            # Python flushes again on exit, and would report the pipe then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(141)
        except (InputError, OSError) as error:
            complain(error)
            ctx.exit(2)
        except KeyboardInterrupt:
            notice("Interrupted.")
            ctx.exit(130)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:  # click repeats some arguments as they were typed
            message = "\n".join(map(visible, error.format_message().split("\n")))
            raise click.UsageError(message, error.ctx) from None


@click.group(
    "kvmemnet",
    cls=Commands,
    commands=[ask.ask, shell.shell, train.train, evaluate.evaluate, memory.memory, data.generate, data.download],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kvmemnet", message="kvmemnet %(version)s")
def main() -> None:
    """Answer questions from stories, knowledge bases and documents.

    Results go to standard output, progress and notices to standard error. The exit status is 0 for success,
    "I don't know" included, 1 for --min-accuracy missed, 2 for bad input or usage and 130 for Ctrl-C.

    \b
    Example:
      echo "Ana went to the attic." | kvmemnet ask "Where is Ana?" --memory -
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("kvmemnet")
    logger.addHandler(NOTICES)
    logger.setLevel(logging.INFO)


complete(main)
