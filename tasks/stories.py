"""What a story model does beyond bAbI's test files: new names, other languages, evidence and everyday wording."""

import re
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

import click

import kvmemnet
from kvmemnet import Question, QuestionSet, readers
from tasks.babi import errors, summary
from tasks.bench import benchmark, percent, table, trained

RENAMED_TASKS = 1, 2, 3, 6, 7, 8, 11, 12, 13
PEOPLE = "mary john sandra daniel fred bill jeff julie".split()
NOUNS = PEOPLE + "bathroom bedroom garden hallway kitchen office school park cinema apple football milk".split()
NEW_NOUNS = "zofia kwame priya mateo ingrid chen amara tariq attic cellar porch shed pantry studio".split()
NEW_NOUNS += "harbour museum library lantern violin teapot".split()
ENDINGS = {"to": "ba", "in": "ban", "of": "nak", "from": "bol", "before": "tol"}
PLURALS = {"mice": "mausen", "wolves": "wilfek", "cats": "kittat", "cat": "katta"}
CIPHER = str.maketrans(dict(zip(string.ascii_lowercase, Random(0).sample(string.ascii_lowercase, 26))))
Rewrite = Callable[[str], str]


def renamed(text: str) -> str:
    new = dict(zip(NOUNS, NEW_NOUNS))
    return re.sub(r"\w+", lambda word: new.get(word[0].lower(), word[0]), text)


def ciphered(text: str) -> str:
    return text.lower().translate(CIPHER)


def reordered(text: str) -> str:
    """The second word, which is mostly the verb, goes last, and then the sentence is read backwards."""
    words = re.findall(r"\w+", text)
    return " ".join(reversed(words[:1] + words[2:] + words[1:2]))


def inflected(text: str) -> str:
    """Articles go, and a noun that is not the subject takes an ending that depends on the word before it."""
    words = [word for word in re.findall(r"\w+", text.lower()) if word != "the"]
    return " ".join(
        word + ENDINGS.get(before, "ot") if word in NOUNS and before not in ("", "is", "was", "and") else word
        for before, word in zip(["", *words], words)
    )


def irregular(text: str) -> str:
    """As `inflected`, and plurals change their stem, each in its own way."""
    return " ".join(PLURALS.get(word, word) for word in inflected(text).split())


def rewritten(sets: Sequence[QuestionSet], rewrite: Rewrite) -> list[QuestionSet]:
    def question(old: Question) -> Question:
        context = tuple(fact._replace(text=rewrite(fact.text)) for fact in old.context or ())
        return old._replace(text=rewrite(old.text), context=context, answers=tuple(map(rewrite, old.answers or ())))

    return [QuestionSet(name, [*map(question, questions)]) for name, questions in sets]


def evidence_rows(model: Path, tests: Sequence[QuestionSet]) -> list[tuple[str, str]]:
    qa, questions = kvmemnet.load(model), [question for _, found in tests for question in found]
    first = list(qa.answer(questions))
    again = qa.answer([q._replace(context=tuple(answer.evidence)) for q, answer in zip(questions, first)], cite=False)
    same = fmean(sorted(one.answers) == sorted(two.answers) for one, two in zip(first, again))
    return [
        ("Same answer from the cited facts alone, %", percent(same, 2)),
        ("Facts cited, on average", f"{fmean(len(answer.evidence) for answer in first):.2f}"),
    ]


def everyday_rows(split: str) -> list[tuple[str, str]]:
    questions = readers.read_questions(Path(__file__).parent / "data" / f"everyday_{split}.jsonl")
    answerable = [question for question in questions if question.answers]
    whole, told = (kvmemnet.evaluate(QuestionSet(split, part), "stories") for part in (questions, answerable))
    right = whole.accuracy or 0
    return [
        (f"Bundled model, everyday stories ({split}): right, %", percent(right)),
        (
            "Of the same, wrong and not withheld, %",
            percent(abs(1 - right - told.abstained * told.questions / whole.questions)),
        ),
    ]


@benchmark
@click.option(
    "--only", multiple=True, type=click.Choice(["names", "ciphered", "reordered", "inflected", "irregular", "everyday"])
)
def main(data: Path, runs: Path, threads: int, only: list[str]) -> None:
    """Renamed nouns, evidence, four invented languages and everyday stories. DATA holds babi/en."""
    folder, rows = data / "babi" / "en", []
    training, tests = readers.training_sets([folder])[0], readers.test_sets([folder])
    if not only or "names" in only:
        model, chosen = runs / "babi-1k-symbolic-0", [tests[task - 1] for task in RENAMED_TASKS]
        trained(folder, model, threads=threads)
        before, after = (errors(kvmemnet.evaluate(sets, model)) for sets in (chosen, rewritten(chosen, renamed)))
        rows += [("Mean error before and after renaming, %", f"{summary(before)[0]}, {summary(after)[0]}")]
        rows += evidence_rows(model, tests)
    for language in ciphered, reordered, inflected, irregular:
        if not only or language.__name__ in only:
            model = runs / f"babi-{language.__name__}"
            trained(rewritten(training, language), model, threads=threads)
            found = errors(kvmemnet.evaluate(rewritten(tests, language), model))
            rows += [(f"Language {language.__name__}: mean error %, tasks over 5%", ", ".join(summary(found)))]
    if not only or "everyday" in only:
        rows += everyday_rows("valid") + everyday_rows("test")
    table(["What", "Measured"], rows)
