"""Rebuilds the story model that ships in the package."""

import shutil
import tomllib
from pathlib import Path

import kvmemnet
from kvmemnet.training.practice import generate
from tasks.bench import benchmark, trained

MODELS = Path(kvmemnet.__file__).parent / "models"


@benchmark
def main(data: Path, runs: Path, threads: int) -> None:
    """Trains on generated stories and bAbI, and replaces the bundled model. DATA holds babi/en-valid."""
    model = None
    for number, stage in enumerate(tomllib.loads((MODELS / "stories.toml").read_text("utf-8"))["stage"]):
        practice, questions = runs / f"practice-{number}", stage.pop("questions")
        if not practice.exists():
            generate(practice, questions, seed=number)
        base, model = model, runs / f"stories-{number}"
        took = trained([practice, data / "babi" / "en-valid"], model, start_from=base, threads=threads, **stage)
        print(f"Stage {number + 1} took {took}")
        shutil.copytree(model, MODELS / "stories", dirs_exist_ok=True, ignore=shutil.ignore_patterns("checkpoint*"))
