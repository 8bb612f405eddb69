"""Rebuilds the story model that ships in the package."""

import shutil
from pathlib import Path

import kvmemnet
from kvmemnet.training.practice import generate
from tasks.bench import benchmark, trained

MODELS = Path(kvmemnet.__file__).parent / "models"
QUESTIONS = 16_000  # generated for each skill


@benchmark
def main(data: Path, runs: Path, threads: int) -> None:
    """Trains on generated stories and bAbI, and replaces the bundled model. DATA holds babi/en-valid."""
    if not (practice := runs / "practice").exists():
        generate(practice, QUESTIONS)
    sets, model = [practice, data / "babi" / "en-valid"], runs / "stories"
    print("Training took", trained(sets, model, config=MODELS / "stories.toml", threads=threads))
    shutil.copytree(model, MODELS / "stories", dirs_exist_ok=True, ignore=shutil.ignore_patterns("checkpoint*"))
