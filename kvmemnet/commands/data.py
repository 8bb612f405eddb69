"""kvmemnet generate and kvmemnet download"""

from pathlib import Path

import click

from kvmemnet.commands.messages import counted, visible

FOLDER = click.Path(readable=False, path_type=Path)


@click.command()
@click.option("--out", type=FOLDER, metavar="DIR", required=True, help="Where to write: a new or empty folder.")
@click.option("--questions", type=click.IntRange(1), metavar="N", help="Training questions for each skill.")
@click.option("--seed", type=int, metavar="N", help="The same seed gives the same stories.")
def generate(out: Path, **given: int | None) -> None:
    """Write practice stories in bAbI's format.

    \b
    Example:
      kvmemnet generate --out practice --questions 200
    """
    from kvmemnet.training.practice import stories

    files = stories.generate(out, **{name: value for name, value in given.items() if value is not None})
    print(visible(f"Wrote {counted(len(files), 'file')} in {out}."))


@click.command()
@click.argument("name")
@click.option("--out", type=FOLDER, metavar="DIR", help="A new or empty folder. Default: your cache folder.")
def download(name: str, out: Path | None) -> None:
    """Fetch a public data set and print its folder.

    NAME is babi, wikimovies or wikiqa. The archive's checksum is checked. A set that is in the cache folder
    is not fetched again.

    \b
    Example:
      kvmemnet evaluate "$(kvmemnet download babi)/en"
    """
    from kvmemnet.commands.progress import download_progress
    from kvmemnet.system.downloads.archives import download

    with download_progress() as watch:
        folder = download(name, out, watch)
    print(visible(str(folder)))
