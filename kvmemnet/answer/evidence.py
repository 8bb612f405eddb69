"""Checks a story's evidence by asking again with the cited facts alone, and drops those that are not needed."""

from collections.abc import Callable, Generator, Sequence

from kvmemnet.answer.guess import Guess
from kvmemnet.records import Fact, Question

LEAD = 3  # sentences before one that was read, which may name whom it is about
MOST_TRIALS = 100  # for one answer


def settle(
    guess: Callable[[list[Question]], list[Guess]], questions: Sequence[Question], guesses: Sequence[Guess]
) -> list[list[Fact]]:
    """The evidence for each answer, in the story's order. A question's context is all that it could read."""
    stories = [question.context or () for question in questions]
    cited: list[list[Fact]] = [[] for _ in questions]
    searches = {i: search(stories[i], found.trace().evidence) for i, found in enumerate(guesses) if found.answers}
    trials = {i: next(steps) for i, steps in searches.items()}
    for _ in range(MOST_TRIALS):  # the searches move in step, so that their trials share batches
        asked = [questions[i]._replace(context=tuple(stories[i][p] for p in sorted(t))) for i, t in trials.items()]
        for i, question, again in zip(list(trials), asked, guess(asked)):
            order = list if question.match == "sequence" else sorted
            held = order(again.answers) == order(guesses[i].answers) and again.confidence >= 0.9 * guesses[i].confidence
            if held:
                cited[i] = list(question.context or ())
            try:
                trials[i] = searches[i].send(held)
            except StopIteration:
                del trials[i]
    return cited


def search(story: Sequence[Fact], read: Sequence[Fact]) -> Generator[list[int], bool, None]:
    """Yields positions to try, and is told whether the answer held. The last that held is the evidence."""
    places = {id(fact): place for place, fact in enumerate(story)}
    kept = [places[id(fact)] for fact in read]  # the most read first
    leads = [place - back for back in range(LEAD + 1) for place in kept if place >= back]
    for more in [], leads, range(len(story)):
        kept = list(dict.fromkeys([*kept, *more]))
        if (yield kept):
            break
    size = len(kept)
    while len(kept) > 1:
        size, before = max(1, min(size, len(kept)) // 2), len(kept)
        for end in range(before, 0, -size):
            trial = kept[: max(0, end - size)] + kept[end:]
            if trial and (yield trial):
                kept = trial
        if size == 1 and len(kept) == before:
            return
