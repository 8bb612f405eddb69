"""Checks a story's evidence by asking again with the cited facts alone, and drops those that are not needed."""

from collections.abc import Callable, Generator, Sequence
from itertools import combinations

from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import Guess
from kvmemnet.records import Fact, Question

LEAD = 3  # sentences before one that was read, which may name whom it is about
FEW = 4  # sentences; sets of up to this many are tried all at once, where there are not many
NEARLY = 0.9  # of an answer's score, which it must keep on fewer facts
MOST_ROUNDS = 100
Places = Sequence[int]  # in a story
Search = Generator[Sequence[Places], bool, None]  # yields sets to try, and is told whether the answer held for any


def pruned(
    guess: Callable[[list[Question]], list[Guess]], questions: Sequence[Question], guesses: Sequence[Guess]
) -> list[list[Fact]]:
    """The evidence for each answer, in the story's order. A question's context is all that it could read."""
    stories = [question.context or () for question in questions]
    cited: list[list[Fact]] = [[] for _ in questions]
    searches = {row: _search(stories[row], found.trace()) for row, found in enumerate(guesses) if found.answers}
    trials = {row: next(search) for row, search in searches.items()}
    for _ in range(MOST_ROUNDS):  # the searches move in step, so that their trials share batches
        tried = [(row, [stories[row][at] for at in sorted(places)]) for row in trials for places in trials[row]]
        again = guess([questions[row]._replace(context=tuple(facts)) for row, facts in tried])
        held: set[int] = set()
        for (row, facts), found in zip(tried, again):
            if row not in held and _holds(questions[row], guesses[row], found):
                held.add(row)
                cited[row] = facts
        trials = {row: trial for row in trials if (trial := _told(searches[row], row in held)) is not None}
        if not trials:
            break
    return cited


def _holds(question: Question, first: Guess, again: Guess) -> bool:
    order = list if question.match == "sequence" else sorted
    return order(again.answers) == order(first.answers) and again.confidence >= NEARLY * first.confidence


def _told(search: Search, held: bool) -> Sequence[Places] | None:
    """What the search tries next, or None if it is over."""
    try:
        return search.send(held)
    except StopIteration:
        return None


def _search(story: Sequence[Fact], trace: Trace) -> Search:
    """The last set for which the answer holds is cited."""
    places = {id(fact): place for place, fact in enumerate(story)}
    kept = [places[id(fact)] for fact in trace.evidence]  # the most read first
    if trace.is_chain and (yield [kept]):  # without some of its links, the answer could hold only by chance
        return
    if (yield _subsets(kept[:FEW])):
        return
    # Widen until the answer holds: to all that was read, to what leads up to it, and to the whole story.
    leads = [place - back for back in range(LEAD + 1) for place in kept if place >= back]
    for more in [], leads, range(len(story)):
        kept = list(dict.fromkeys([*kept, *more]))
        if (yield [kept]):
            break
    yield from _narrow(kept)


def _narrow(kept: list[int]) -> Search:
    """Drops ever shorter runs of facts, the least read first, for as long as the answer holds."""
    run, tried_subsets = len(kept), False
    while len(kept) > 1:
        if len(kept) <= 2 * FEW and not tried_subsets:
            tried_subsets = True
            if (yield _subsets(kept)):
                return
        run, before = max(1, min(run, len(kept)) // 2), len(kept)
        for end in range(before, 0, -run):
            without = kept[: max(0, end - run)] + kept[end:]
            if without and (yield [without]):
                kept = without
        if run == 1 and len(kept) == before:
            return


def _subsets(places: list[int]) -> list[Places]:
    """The smallest first."""
    return [subset for size in range(1, FEW + 1) for subset in combinations(places, size)]
