"""Fits the bundled networks' confidence, on validation questions alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import click

from kvmemnet import Question
from kvmemnet.answer.confidence import KNOTS, Calibration, Checked
from kvmemnet.answer.operators import Reweighing
from kvmemnet.evaluation.scores import credit
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.sources import open_memory
from kvmemnet.networks import Network
from kvmemnet.networks.model import Model
from kvmemnet.networks.story import StoryNetwork
from kvmemnet.networks.tables import FOLDER, TableNetwork
from kvmemnet.networks.weights import BUNDLED, Saved, save_folder
from kvmemnet.readers import read_questions, training_sets
from kvmemnet.settings import MIN_CONFIDENCE
from tasks import metaqa
from tasks.bench import data_argument, table

OWN = Path(__file__).with_name("data")
METAQA = 500  # questions for each number of hops
CHOICES = {"onward": (1, 2, 3, 4.5, 7, 10), "stray": (1, 0.3, 0.1, 0.03, 0.01)}  # the mildest first
TIE = 0.5  # questions
Asked = tuple[Network, Sequence[Question]]


def checked(asked: Sequence[Asked]) -> list[Checked]:
    return [
        Checked(guess.confidence, credit(question, guess.answers))
        for network, questions in asked
        for question, guess in zip(questions, network.guesses(questions, cite=False))
        if guess.answers
    ]


def merit(guesses: Sequence[Checked]) -> float:
    """The right guesses, less the Brier score: it pays both to be right and to know when."""
    calibration = Calibration().fitted(guesses)
    return sum(right - (right - calibration.chance(score)) ** 2 for score, right in guesses)


def show(name: str, calibration: Calibration, guesses: Sequence[Checked]) -> None:
    table([f"{name}: score", *map(str, KNOTS)], [["chance", *(f"{chance:.3f}" for chance in calibration.chances)]])
    print(f"Fitted on {len(guesses)} guesses.\n")


def calibrate_stories(data: Path) -> None:
    """On bAbI's validation files, our everyday stories, and typed notes."""
    model = Model.open("stories")
    model.calibration, model.settings = Calibration(), model.settings.changed(min_confidence=MIN_CONFIDENCE)
    questions = [question for _, found in training_sets([data / "babi" / "en-valid"])[1] for question in found]
    questions += read_questions(OWN / "everyday_valid.jsonl") + read_questions(data / "notes" / "typed.jsonl")
    guesses = checked([(StoryNetwork(model, Memory()), questions)])
    model.calibration = Calibration().fitted(guesses)
    model.save(BUNDLED / "stories")
    show("Stories", model.calibration, guesses)


def table_questions(data: Path) -> Iterator[tuple[Memory, Sequence[Question]]]:
    """MetaQA's dev files and our own tables, some of whose questions are to be declined."""
    kb = data / "metaqa" / "kb.txt"
    sets = metaqa.unmarked(metaqa.questions(data / "metaqa", "{}-hop/qa_dev.txt"))
    yield open_memory(kb), [question for _, asked in sets for question in Random(0).sample(asked, METAQA)]
    for folder in sorted((OWN / "tables" / "valid").iterdir()):
        yield (
            open_memory(folder / "memory"),
            [q for file in sorted(folder.glob("*.jsonl")) for q in read_questions(file)],
        )


def calibrate_tables(data: Path) -> None:
    """Tries the choices for each constant in turn, and keeps the mildest of the best."""
    asked = [(TableNetwork(memory), questions) for memory, questions in table_questions(data)]

    def guesses_with(reweighing: Reweighing) -> list[Checked]:
        for network, _ in asked:
            network.reweighing, network.calibration = reweighing, Calibration()
        return checked(asked)

    best = Reweighing()
    for name in CHOICES:
        tried = [best._replace(**{name: value}) for value in CHOICES[name]]
        merits = [merit(guesses_with(reweighing)) for reweighing in tried]
        table([name, *map(str, CHOICES[name])], [["merit", *(f"{found:.1f}" for found in merits)]])
        best = next(reweighing for reweighing, found in zip(tried, merits) if found >= max(merits) - TIE)
    guesses = guesses_with(best)
    calibration = Calibration().fitted(guesses)
    save_folder(FOLDER, Saved({"reweighing": best._asdict()}, asked[0][0].hops.state_dict(), calibration))
    show(f"Tables, {best}", calibration, guesses)


@click.command()
@data_argument
def main(data: Path) -> None:
    """Fits the bundled networks' calibration and the table network's constants, and saves them with the weights."""
    calibrate_stories(data)
    calibrate_tables(data)
