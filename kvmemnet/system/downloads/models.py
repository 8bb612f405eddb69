"""The files of the pretrained models, each at a pinned revision, downloaded once to a folder of our own.

Hugging Face's shared cache will not do: other tools update and prune it.
"""

import logging
import os
import shutil
from pathlib import Path

import platformdirs

from kvmemnet.errors import InputError
from kvmemnet.system.atomic import replacing

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
JUDGE = "cross-encoder/qnli-electra-base"
READER = "deepset/tinyroberta-squad2"
REVISIONS = {
    EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    JUDGE: "c7dea87c98b2269a935686c31336e97e837cbbeb",
    READER: "12b287c9df677e28b07f0a023850dba68c997dbf",
}
FILES = "config.json", "tokenizer.json", "model.safetensors"
FOLDER = "KVMEMNET_PRETRAINED"  # names a folder that holds each model in a subfolder, such as all-MiniLM-L6-v2


def folder_of(name: str) -> Path:
    """The folder that holds a model's files. They are fetched if need be."""
    short = name.rpartition("/")[2]
    if root := os.environ.get(FOLDER):
        if _is_whole(Path(root, short)):
            return Path(root, short)
        raise InputError(f"{FOLDER} names this folder, so put {', '.join(FILES)} of {name} in {short}/", root)
    folder = _home() / "pretrained" / f"{short}-{REVISIONS[name][:8]}"
    if _is_whole(folder):
        return folder
    if cached := _in_shared_cache(name):
        return _copied(cached, folder)
    _download(name, folder)
    return folder


def _home() -> Path:
    """Whoever sets HF_HOME has chosen a disk for models."""
    chosen = os.environ.get("HF_HOME")
    return Path(chosen, "kvmemnet").expanduser() if chosen else platformdirs.user_data_path("kvmemnet", appauthor=False)


def _is_whole(folder: Path) -> bool:
    return all(os.path.isfile(folder / file) for file in FILES)  # noqa: PTH113 (False, too, where access is denied)


def _in_shared_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, FILES[0], revision=REVISIONS[name])
    except OSError:
        return None
    return Path(found).parent if isinstance(found, str) and _is_whole(Path(found).parent) else None


def _copied(cached: Path, folder: Path) -> Path:
    """Where no copy can be made, the cache's own files serve."""
    try:
        for file in FILES:
            with replacing(folder / file) as draft:
                shutil.copyfile(cached / file, draft)
    except OSError:
        return cached
    return folder


def _download(name: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    logging.getLogger("kvmemnet").warning("Downloading %s from Hugging Face. This happens once.", name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in FILES:  # public files need no token, and a stale one would be refused
            hf_hub_download(name, file, revision=REVISIONS[name], local_dir=folder, token=False)
    except Exception as error:  # the hub and its HTTP client share no narrower base class
        by_hand = f"copy its {', '.join(FILES)} into DIR/{name.rpartition('/')[2]} and set {FOLDER}=DIR"
        raise InputError(f"cannot download {name}: {_cause(error, folder)}, or {by_hand}") from error


def _cause(error: BaseException, folder: Path) -> str:
    """What went wrong and what to do. The hub reports most failures as a file that is not in the cache."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled) or constants.HF_HUB_OFFLINE and not _is_disk_fault(error):
        return "HF_HUB_OFFLINE forbids it. Unset that once"
    if isinstance(error, errors.HfHubHTTPError):
        status = f"HTTP {error.response.status_code} {error.response.reason_phrase}"
        passing = error.response.status_code == 429 or error.response.is_server_error
        remedy = "Try again later" if passing else "Check HF_ENDPOINT and any proxy"
        return f"{constants.ENDPOINT} refused it ({status}). {remedy}"
    if _is_disk_fault(error):
        return f"{folder} cannot be written ({getattr(error, 'strerror', error)}). Set HF_HOME to a folder that can"
    reason = str(error).partition("\n")[0] or type(error).__name__
    if "CERTIFICATE" in reason:
        return f"the certificate of {constants.ENDPOINT} is not trusted ({reason}). Set SSL_CERT_FILE to your proxy's"
    return f"the connection to {constants.ENDPOINT} failed ({reason}). Check the network and any proxy"


def _is_disk_fault(error: BaseException) -> bool:
    """The HTTP client wraps the errors of sockets in its own."""
    return isinstance(error, OSError) and error.errno is not None
