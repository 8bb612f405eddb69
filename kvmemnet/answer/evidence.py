"""Checks a story's evidence by asking again with the cited facts alone, and drops those that are not needed."""

from collections.abc import Callable, Sequence

from kvmemnet.answer.guess import Guess
from kvmemnet.records import Fact, Question

LEAD = 3  # sentences before one that was read, which may name whom it is about
MOST_TRIED = 24  # facts of one answer to try without


def settle(
    guess: Callable[[list[Question]], list[Guess]], questions: Sequence[Question], guesses: Sequence[Guess]
) -> list[list[Fact]]:
    """The evidence for each answer, in the story's order. A question's context is all that it could read."""
    stories = [question.context or () for question in questions]

    def hold(trials: dict[int, list[int]]) -> dict[int, list[int]]:
        """The trials that give the same answer, about as surely."""
        asked = [
            questions[i]._replace(context=tuple(stories[i][p] for p in sorted(kept))) for i, kept in trials.items()
        ]
        return {
            i: kept
            for (i, kept), again in zip(trials.items(), guess(asked))
            if said(again, questions[i]) == said(guesses[i], questions[i])
            and again.confidence >= 0.9 * guesses[i].confidence
        }

    read = {}  # positions in the story, the most read first
    for i, story in enumerate(stories):
        if guesses[i].answers:
            places = {id(fact): place for place, fact in enumerate(story)}
            read[i] = [places[id(fact)] for fact in guesses[i].trace().evidence]
    cited = hold(read)
    wider = {
        i: list(dict.fromkeys(p - back for back in range(LEAD + 1) for p in kept if p >= back))
        for i, kept in read.items()
        if i not in cited
    }
    cited |= hold(wider)
    whole = {i: [*dict.fromkeys([*kept, *range(len(stories[i]))])] for i, kept in wider.items() if i not in cited}
    cited = read | {i: kept for i, kept in whole.items() if len(kept) <= MOST_TRIED} | cited
    for _ in range(2):  # dropping one fact can leave another unneeded
        longest = max(map(len, cited.values()), default=0)
        for rank in reversed(range(min(longest, MOST_TRIED))):
            cited |= hold({i: kept[:rank] + kept[rank + 1 :] for i, kept in cited.items() if len(kept) > max(rank, 1)})
    return [[story[place] for place in sorted(cited.get(i, ()))] for i, story in enumerate(stories)]


def said(guess: Guess, question: Question) -> list[str]:
    return guess.answers if question.match == "sequence" else sorted(guess.answers)
