"""Hugging Face data sets, through `datasets`, which is slow to import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from kvmemnet.errors import InputError
from kvmemnet.readers.files import listed
from kvmemnet.readers.objects import Record

PREFIX = "hf:"
_OWN_FILES = "download its JSON Lines, CSV or Parquet files, and give those"
# The library raises built-in errors for most causes, so they are told by its words.
_PROBLEMS = {
    r"scripts are no longer supported": (
        f"is built by a loading script, which is never run; give hf:NAME of a copy in Parquet, or {_OWN_FILES}"
    ),
    r"gated dataset": "is gated; ask for access on its page at huggingface.co, and set HF_TOKEN to your token",
    r"OfflineMode|[Oo]ffline mode": "has not been downloaded, and offline mode is on; unset HF_HUB_OFFLINE and "
    "HF_DATASETS_OFFLINE, or give a file of questions",
    r"Couldn't reach": "has not been downloaded, and huggingface.co cannot be reached; check the connection, "
    "or give a file of questions",
    r"doesn't exist on the Hub|Couldn't find any data file at|Repo id must": (
        "no such data set was found; write hf:OWNER/NAME as on huggingface.co, and set HF_TOKEN if it is private"
    ),
    r"No \(supported\) data files|doesn't contain (?:any )?data files": "holds no data files in a known format",
}
_CONFIGS = re.compile(r"(?:available configs|Available(?: configs in the cache)?): \[(.*?)\]")


def hub_splits(source: str) -> list[str]:
    with _explaining(source):
        from datasets import get_dataset_split_names

        return [str(split) for split in get_dataset_split_names(*_name_and_config(source))]


def hub_rows(source: str, split: str) -> Iterator[Record]:
    with _explaining(source):
        from datasets import load_dataset

        yield from load_dataset(*_name_and_config(source), split=split)


def _name_and_config(source: str) -> list[str]:
    return source.removeprefix(PREFIX).removesuffix(":").split(":", 1)


@contextmanager
def _explaining(source: str) -> Iterator[None]:
    if not _name_and_config(source)[0]:
        raise InputError("names no data set; write hf:OWNER/NAME or hf:OWNER/NAME:CONFIG", source)
    try:
        yield
    except Exception as error:
        raise InputError(_problem(error, source), source) from error


def _problem(error: Exception, source: str) -> str:
    name, *config = _name_and_config(source)
    cause = error.__cause__ or error  # "An error occurred while generating the dataset" says nothing itself
    message = f"{error} {cause}"
    if found := _CONFIGS.search(message) or re.search(r"configurations in the cache: (.*)", message):
        configs = [choice.strip(" '\"") for choice in found[1].split(",")]
        problem = f"has no configuration {config[0]}" if config else "has several configurations"
        return f"{problem}; name one, as in {PREFIX}{name}:{configs[0]}. There are {listed(configs, 30)}"
    for pattern, problem in _PROBLEMS.items():
        if re.search(pattern, message):
            return problem
    reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
    return f"cannot be loaded ({reason}); {_OWN_FILES}"
