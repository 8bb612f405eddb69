"""Parquet files and Hugging Face data sets, through `datasets`, which is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.rows import Row

PREFIX = "hf:"


def parquet_rows(source: str) -> list[Row]:
    with _refusing(source):
        from datasets import IterableDataset

        return list(IterableDataset.from_parquet(escape(str(Path(source).resolve(strict=True)))))


def hub_splits(source: str) -> list[str]:
    with _refusing(source):
        from datasets import get_dataset_split_names

        return [str(split) for split in get_dataset_split_names(*_name_and_config(source))]


def hub_rows(source: str, split: str) -> list[Row]:
    with _refusing(source):
        from datasets import load_dataset

        return load_dataset(*_name_and_config(source), split=split).to_list()


def _name_and_config(source: str) -> list[str]:
    return source.removeprefix(PREFIX).split(":", 1)


@contextmanager
def _refusing(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # datasets, pyarrow and the HTTP client share no narrower base class
        raise InputError(f"cannot be loaded: {error}", source) from error
