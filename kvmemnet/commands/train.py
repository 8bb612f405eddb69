"""kvmemnet train"""

from typing import Any

import click

import kvmemnet
from kvmemnet.commands import options
from kvmemnet.commands.messages import counted, notice, visible
from kvmemnet.system.processes import is_first


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("--out", metavar="DIR", required=True, help="Where to save the model: a new or empty folder.")
@options.memory
@options.format
@options.encoding
@click.option("--resume", is_flag=True, help="Go on from the last checkpoint in --out.")
@click.option("--from", "start_from", metavar="MODEL", help="Fine-tune this model; `stories` is the bundled one.")
@click.option("--config", metavar="FILE", help="Any settings, in TOML.")
@click.option("--network", metavar="NAME", help="symbolic (the default), or paper for Miller et al.'s network.")
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same model.")
@click.option("--hops", type=int, metavar="N", help="Reads of memory for each question.")
@click.option("--width", type=int, metavar="N", help="Size of the embeddings.")
@click.option("--steps", type=int, metavar="N", help="Batches to train on.")
@click.option("--threads", type=int, metavar="N", help="CPU cores to use.")
@options.device
@click.option("--supporting", is_flag=True, default=None, help="Learn from supporting facts as well as answers.")
@click.option("--slots", metavar="LAYOUT", help=f"For paper: {options.LAYOUTS}.")
@click.option("--attention", metavar="KIND", help="For paper: soft or hard.")
@click.option("--score", metavar="KIND", help="For paper: dot, scaled or bilinear.")
@click.option("--heads", type=int, metavar="N", help="For paper: attention heads.")
@click.option("--vectors", is_flag=True, default=None, help="For paper: start from pretrained word vectors.")
def train(data: tuple[str, ...], out: str, **given: Any) -> None:
    """Train a model on questions and their answers.

    DATA is a file of questions, a folder or hf:NAME for a Hub data set. From a folder, the training and validation
    files are used, and the test files are never opened. Ctrl-C keeps the last checkpoint.

    \b
    Example:
      kvmemnet generate --out practice --questions 20
      kvmemnet train practice --out runs/first --steps 20
    """
    from kvmemnet.commands.progress import training_progress

    given = {name: value for name, value in given.items() if value is not None}
    try:
        with training_progress() as show:
            last = kvmemnet.train(data, out, progress=show, **given)
    except KeyboardInterrupt:
        if is_first():
            notice(f"Interrupted. To go on from the last checkpoint in {out}, run the same command with --resume.")
        raise SystemExit(130) from None
    accuracy = "" if last.accuracy is None else f", validation accuracy {last.accuracy:.1%}"
    if is_first():
        print(visible(f"Saved the model in {out} ({counted(last.step, 'step')}{accuracy})."))
