"""bAbI's tasks 1 to 5 hidden in unrelated prose. This follows BABILong's recipe, but is not BABILong."""

import json
import resource
import sys
import time
from collections.abc import Sequence
from itertools import cycle, islice, pairwise
from pathlib import Path
from random import Random
from statistics import fmean, median

import click

import kvmemnet
from kvmemnet import Fact, Question, readers
from tasks.bench import benchmark, percent, table

TASKS = range(1, 6)


def hidden(question: Question, prose: Sequence[Fact], count: int, random: Random) -> Question:
    """Scatters the story, in order, among `count` sentences of prose, which repeats if need be."""
    facts, start = question.context or (), random.randrange(len(prose))
    source = islice(cycle(prose), start, None)
    places, story = sorted(random.choices(range(count), k=len(facts))), list[Fact]()
    for fact, (done, place) in zip(facts, pairwise([0, *places])):
        story += islice(source, place - done)
        # The seam is split again, as it would be in one running text.
        before = story.pop().text if story else ""
        story += map(Fact, readers.sentences(f"{before} {fact.text}"))
    return question._replace(context=(*story, *islice(source, count - places[-1])))


def timed(question: Question, further: Sequence[Question], model: str, file: Path) -> list[str]:
    with file.open("w", encoding="utf-8") as text:
        text.writelines(f"{fact.text} " for fact in question.context or ())
    start = time.perf_counter()
    qa = kvmemnet.load(model, file, format="story")
    qa.ask(question.text)
    marks = [time.perf_counter()]
    for other in further:
        qa.ask(other.text)
        marks.append(time.perf_counter())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return [f"{marks[0] - start:.1f}", f"{1000 * median(b - a for a, b in pairwise(marks)):.0f}", f"{peak:.0f}"]


@benchmark
@click.option("--words", "sizes", multiple=True, default=[10**4, 10**6, 10**7], help="Length of the prose; repeatable.")
@click.option("--questions", "count", default=100, help="For each task and length.")
@click.option("--split", default="test", type=click.Choice(["test", "valid"]))
@click.option("--model", default="stories")
def main(data: Path, runs: Path, threads: int, sizes: list[int], count: int, split: str, model: str) -> None:
    """Accuracy, time and memory on long stories. DATA holds babi/en-valid and movie-docs."""
    with (data / "movie-docs" / "documents.jsonl").open(encoding="utf-8") as lines:
        prose = [Fact(sentence) for line in lines for sentence in readers.sentences(json.loads(line)["text"])]
    random, length = Random(0), fmean(len(fact.text.split()) for fact in prose)
    tasks = [readers.read_questions(data / "babi" / "en-valid" / f"qa{task}_{split}.txt") for task in TASKS]
    lengths = {words: max(1, round(words / length)) for words in sorted(sizes)}

    longest = max(tasks[2], key=lambda question: len(question.context or ()))
    further = [question for question in tasks[2] if question.story == longest.story]
    runs.mkdir(parents=True, exist_ok=True)
    kvmemnet.load(model)  # imports are not timed
    # Shortest first, and before all else, since the peak is that of the whole process.
    times = [timed(hidden(longest, prose, n, random), further, model, runs / "long.txt") for n in lengths.values()]
    header = ["Words", "File to first answer, s", "A further question, ms", "Peak memory, MB"]
    table(header, ([f"{words:,}", *row] for words, row in zip(lengths, times)))

    qa, rows = kvmemnet.load(model), []
    for words, sentences in lengths.items():
        shares = []
        for questions in tasks:
            asked = (hidden(q, prose, sentences, random) for q in random.sample(questions, min(count, len(questions))))
            shares.append(fmean(tuple(next(qa.answer([q], cite=False)).answers) == q.answers for q in asked))
        rows.append([f"{words:,}", *map(percent, shares), percent(fmean(shares))])
    table(["Words", *(f"Task {task}, %" for task in TASKS), "Mean"], rows)
