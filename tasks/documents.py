"""Our own documents and questions, on which the document reader's confidence is fitted."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
import numpy as np

from kvmemnet import Question, readers
from kvmemnet.settings import MIN_CONFIDENCE
from tasks.bench import percent, table

DATA = Path(__file__).with_name("data")
UNANSWERABLE = 0.2  # the share of a user's questions that confidence assumes to have no answer in memory
OVERLAP = 0.4  # token F1 at which a span counts as the right place


def fit(rows: Sequence[Sequence[float]], labels: Sequence[bool], weights: Sequence[float]) -> tuple[float, ...]:
    """Logistic regression with a slight ridge, by Newton's method. The bias comes first."""
    x, ridge = np.array([(1, *row) for row in rows]), 0.3
    w = np.zeros(x.shape[1])
    for _ in range(20):
        p = 1 / (1 + np.exp(-x @ w))
        curvature = x.T * (p * (1 - p) * weights) @ x + ridge * np.eye(len(w))
        w += np.linalg.solve(curvature, x.T @ ((labels - p) * weights) - ridge * w)
    return tuple(w.round(2).tolist())


def validation() -> dict[str, list[Question]]:
    facts = tuple(readers.read_facts(DATA / "documents"))
    asked = [question._replace(context=facts) for question in readers.read_questions(DATA / "documents_valid.jsonl")]
    removed = []
    for question in asked:
        for answer in question.answers or ():
            kept = tuple(fact for fact in facts if not re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", fact.text))
            removed.append(question._replace(context=kept, answers=()))
    return {
        "answerable": [question for question in asked if question.answers],
        "unanswerable": [question for question in asked if not question.answers],
        "removed": removed,
    }


@click.command()
def main() -> None:
    """Fits the document reader's confidence, and shows what each threshold costs."""
    from kvmemnet.answer.reader import wording
    from kvmemnet.answer.reader.odds import Weights
    from kvmemnet.evaluation.scores import WRONG, Score, score
    from kvmemnet.memory.facts import Memory
    from kvmemnet.networks.prose import ProseNetwork, spans_found

    def marked(question: Question, answers: list[str]) -> Score:
        return score(question, answers) or WRONG

    sets, prose = validation(), ProseNetwork(Memory())
    questions = [question for part in sets.values() for question in part]
    searches = [(hops, list(spans_found(hops))) for hops in map(prose.hops, questions)]
    every = [(r, marked(q, [r.span.text])) for q, (_, found) in zip(questions, searches) for r in found]
    weights = Weights(fit([r.signs for r, _ in every], [s.token_f1 >= OVERLAP for _, s in every], [1] * len(every)))

    answerable = len(sets["answerable"])
    light = UNANSWERABLE / (1 - UNANSWERABLE) * answerable / (len(questions) - answerable)
    best = [
        (r, marked(q, [r.span.text]), 1 if q.answers else light)
        for q, (_, found) in zip(questions, searches)
        if (r := weights.choose(found)) and not wording.yes_or_no(q.text) and not wording.unstated(q.text, r.span)
    ]
    placed = [(r, s) for r, s, _ in best if s.token_f1 >= OVERLAP]
    prose.weights = weights._replace(
        chosen=fit(
            [[weights.odds(r)] for r, _, _ in best], [s.token_f1 >= OVERLAP for _, s, _ in best], [w for *_, w in best]
        ),
        ends=fit([[r.sharpness] for r, _ in placed], [s.accuracy == 1 for _, s in placed], [1] * len(placed)),
    )
    print(f"fitted  {prose.weights}\nshipped {Weights()}\n")

    guesses = {id(q): prose.respond(hops, found) for q, (hops, found) in zip(questions, searches)}

    def measures(least: float) -> list[float]:
        given = {key: guess.answers if guess.confidence >= least else [] for key, guess in guesses.items()}
        means = Score(*np.mean([marked(q, given[id(q)]) for q in sets["answerable"]], axis=0))
        return [means.accuracy, means.token_f1, *(fmean(not given[id(q)] for q in part) for part in sets.values())]

    table(
        ["Threshold", "Accuracy", "Token F1", *(f"Withheld of {len(part)} {name}" for name, part in sets.items())],
        [[least, *map(percent, measures(least))] for least in (0, 0.1, MIN_CONFIDENCE, 0.5)],
    )
