"""Rebuilds the story model that ships in the package."""

import tomllib
from pathlib import Path

from kvmemnet.networks.model import Model
from kvmemnet.networks.weights import BUNDLED
from kvmemnet.readers import training_sets
from kvmemnet.training.practice.stories import generate
from kvmemnet.training.sieve import with_sieve
from tasks.bench import benchmark, trained
from tasks.calibrate import calibrate_stories


@benchmark
def main(data: Path, runs: Path, threads: int) -> None:
    """Trains on generated stories and bAbI, and replaces the bundled model. DATA holds babi/en-valid."""
    recipe, model = tomllib.loads((BUNDLED / "stories.toml").read_text("utf-8")), None
    for number, stage in enumerate(recipe["stage"]):
        practice, questions = runs / f"practice-{number}", stage.pop("questions")
        if not practice.exists():
            generate(practice, questions, seed=number)
        base, model = model, runs / f"stories-{number}"
        sources = [practice, data / "babi" / "en-valid"]
        took = trained(sources, model, start_from=base, threads=threads, **stage)
        print(f"Stage {number + 1} took {took}")
    final = Model.open(runs / f"stories-{number}")
    stories = [question for found in training_sets(sources)[0] for question in found.questions]
    final.lexicon = with_sieve(final, stories, **recipe["sieve"])
    final.save(BUNDLED / "stories")
    calibrate_stories(data)
