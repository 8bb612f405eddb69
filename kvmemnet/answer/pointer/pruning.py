"""Checks a story's evidence by asking again with the cited facts alone, and drops those that are not needed."""

from collections.abc import Callable, Generator, Sequence
from itertools import combinations

from kvmemnet.answer.guess import Guess
from kvmemnet.records import Fact, Question

LEAD = 3  # sentences before one that was read, which may name whom it is about
FEW = 4  # sentences; sets of up to this many are tried all at once, where there are not many
MOST_ROUNDS = 100


def settle(
    guess: Callable[[list[Question]], list[Guess]], questions: Sequence[Question], guesses: Sequence[Guess]
) -> list[list[Fact]]:
    """The evidence for each answer, in the story's order. A question's context is all that it could read."""
    stories = [question.context or () for question in questions]
    cited: list[list[Fact]] = [[] for _ in questions]
    searches = {i: search(stories[i], found.trace().evidence) for i, found in enumerate(guesses) if found.answers}
    trials = {i: next(steps) for i, steps in searches.items()}
    for _ in range(MOST_ROUNDS):  # the searches move in step, so that their trials share batches
        tried = [(i, tuple(stories[i][p] for p in sorted(trial))) for i, group in trials.items() for trial in group]
        held: set[int] = set()
        for (i, facts), again in zip(tried, guess([questions[i]._replace(context=facts) for i, facts in tried])):
            order = list if questions[i].match == "sequence" else sorted
            same = order(again.answers) == order(guesses[i].answers)
            if same and again.confidence >= 0.9 * guesses[i].confidence and i not in held:
                held.add(i)
                cited[i] = list(facts)
        for i in list(trials):
            try:
                trials[i] = searches[i].send(i in held)
            except StopIteration:
                del trials[i]
        if not trials:
            break
    return cited


def search(story: Sequence[Fact], read: Sequence[Fact]) -> Generator[Sequence[Sequence[int]], bool, None]:
    """Yields sets of positions, and is told if the answer held for any. The latest round's first such is cited."""
    places = {id(fact): place for place, fact in enumerate(story)}
    kept = [places[id(fact)] for fact in read]  # the most read first
    if (yield _subsets(kept[:FEW])):
        return
    leads = [place - back for back in range(LEAD + 1) for place in kept if place >= back]
    for more in [], leads, range(len(story)):
        kept = list(dict.fromkeys([*kept, *more]))
        if (yield [kept]):
            break
    size, small = len(kept), False
    while len(kept) > 1:
        if not small and (small := len(kept) <= 2 * FEW) and (yield _subsets(kept)):
            return
        size, before = max(1, min(size, len(kept)) // 2), len(kept)
        for end in range(before, 0, -size):
            trial = kept[: max(0, end - size)] + kept[end:]
            if trial and (yield [trial]):
                kept = trial
        if size == 1 and len(kept) == before:
            return


def _subsets(places: list[int]) -> list[tuple[int, ...]]:
    return [subset for size in range(1, FEW + 1) for subset in combinations(places, size)]
