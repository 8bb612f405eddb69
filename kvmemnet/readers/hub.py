"""Hugging Face data sets, through `datasets`, which is slow to import."""

from collections.abc import Iterator

from kvmemnet.readers.files import refusing
from kvmemnet.readers.objects import Record

PREFIX = "hf:"


def hub_splits(source: str) -> list[str]:
    with refusing(source, "cannot be loaded"):
        from datasets import get_dataset_split_names

        return [str(split) for split in get_dataset_split_names(*_name_and_config(source))]


def hub_rows(source: str, split: str) -> Iterator[Record]:
    with refusing(source, "cannot be loaded"):
        from datasets import load_dataset

        yield from load_dataset(*_name_and_config(source), split=split)


def _name_and_config(source: str) -> list[str]:
    return source.removeprefix(PREFIX).split(":", 1)
