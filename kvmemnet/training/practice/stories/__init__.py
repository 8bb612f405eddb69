"""Practice stories in everyday wording, written in bAbI's format."""

from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.system import atomic
from kvmemnet.training.practice.stories.skills import SKILLS
from kvmemnet.training.practice.stories.story import Story
from kvmemnet.training.practice.stories.wording import Wording

__all__ = ["generate"]


def generate(out: Path, questions: int = 1000, seed: int = 0) -> list[Path]:
    """Write a training file of about `questions` questions for each skill, with validation and test files."""
    if questions < 1:
        raise InputError("the number of questions must be at least 1")
    held_out = max(1, min(questions // 10, 200))
    wording, paths = Wording(seed), []
    try:
        if out.exists() and atomic.contents(out):
            raise InputError("the folder is not empty; name a new or empty one", out)
        out.mkdir(parents=True, exist_ok=True)
        for skill, write in SKILLS.items():
            for split, wanted in (("train", questions), ("valid", held_out), ("test", held_out)):
                paths.append(out / f"{skill}_{split}.txt")
                with paths[-1].open("w", encoding="utf-8", newline="\n") as file:
                    while wanted > 0:
                        write(story := Story(wording))
                        file.write(story.text())
                        wanted -= story.questions
    except OSError as error:
        raise InputError(f"cannot write stories here ({error.strerror}); name another folder", out) from error
    return paths
