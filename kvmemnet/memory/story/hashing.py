"""What the network reads of a story that may be millions of words long, and mostly about other things."""

import re
from collections import Counter
from collections.abc import Iterable

from kvmemnet.memory.index import Index
from kvmemnet.memory.stems import stem
from kvmemnet.memory.story.sieve import Sieve, Verdict
from kvmemnet.records import Fact

WHOLE = 300  # sentences; a longer story is hashed
ROUNDS = 3  # of hashing: from a thing to its holder, to where they went, to whoever else did
SHORT = 3  # letters
# A sentence that follows an abbreviation or an ellipsis arrives joined to the one before.
_TAIL = re.compile(r".*[.!?…]\S{0,3} (?=[A-Z]\w* \w+ \w)")


class Passages:
    """A growing story. A passage is a fact with those after it that lean on it through a pronoun."""

    def __init__(self, sieve: Sieve, facts: Iterable[Fact] = ()) -> None:
        self.sieve, self.lexicon = sieve, sieve.lexicon
        self.facts: list[Fact] = []
        self.verdicts: list[Verdict] = []
        self.counts = [0] * len(Verdict)
        self._passages: list[list[int]] = []
        self._by_name = Index()  # of the passages
        self._by_stem = Index()  # of the sentences that are no facts
        self._hashed = self._stemmed = 0  # each index is extended only when a question needs it
        self.extend(facts)

    def extend(self, facts: Iterable[Fact]) -> None:
        judge = self.sieve.judge
        for fact in facts:
            verdict = judge(fact.text)
            if verdict != Verdict.FACT and (head := _TAIL.match(fact.text)):
                tail = fact.text[head.end() :]
                if head.end() > 20 and judge(tail) == Verdict.FACT:  # a shorter head is a title, as in "Dr."
                    fact, verdict = fact._replace(text=tail), Verdict.FACT
            self.facts.append(fact)
            self.verdicts.append(verdict)
            self.counts[verdict] += 1

    def read(self, question: str) -> tuple[Fact, ...]:
        """The sentences that may bear on a question, in order."""
        prose, is_short = self.counts[Verdict.PROSE], len(self.facts) <= WHOLE
        if not self.lexicon.cues or is_short and not prose:
            return tuple(self.facts)
        if is_short and prose <= max(2, len(self.facts) // 5):
            return self._about_the_cast()
        return self._hashed_from(self._names(question))

    def _about_the_cast(self) -> tuple[Fact, ...]:
        """A sentence about the story's own people and things is read, however strange its wording."""
        told = list(zip(self.facts, self.verdicts))
        cast = set().union(*(self._names(fact.text) for fact, verdict in told if verdict == Verdict.FACT))
        return tuple(fact for fact, verdict in told if verdict != Verdict.PROSE or cast & self._names(fact.text))

    def _hashed_from(self, names: set[str]) -> tuple[Fact, ...]:
        """The passages that hold these names, then those that hold the names in them. With no name, all."""
        for place in range(self._hashed, len(self.facts)):
            self._hash(place)
        self._hashed = len(self.facts)
        chosen, seen = set() if names else set(range(len(self._passages))), set[str]()
        for _ in range(ROUNDS):
            found = self._by_name.holding_any(names) - chosen
            chosen |= found
            seen |= names
            texts = {self.facts[place].text for passage in found for place in self._passages[passage]}
            names = set().union(*map(self._names, texts)) - seen
        return tuple(self.facts[place] for passage in sorted(chosen) for place in self._passages[passage])

    def _hash(self, place: int) -> None:
        """Puts a sentence in a passage, if it is to be read."""
        verdict, passages, new = self.verdicts[place], self._passages, [place]
        # Among prose, only what is plainly a fact is read. In a story, the doubtful is read too.
        if verdict != Verdict.FACT and (verdict == Verdict.PROSE or not self._among_facts(place)):
            return
        names_before = self._named_before_pronoun(self.facts[place].text)
        has_pronoun = names_before is not None
        continues_passage = has_pronoun and passages and passages[-1][-1] == place - 1
        if not continues_passage:
            if names_before in (0, 1):  # unlike "Ana took the lamp and dropped it", it cannot stand alone
                if place == 0 or self.verdicts[place - 1] != Verdict.CHATTER:
                    return
                new.insert(0, place - 1)  # "Ana smiled. She went to the shed."
            passages.append([])
        passages[-1] += new
        self._by_name.add(len(passages) - 1, (name for at in new for name in self._names(self.facts[at].text)))

    def _among_facts(self, place: int) -> bool:
        before = self.verdicts[max(0, place - 8) : place]
        return Verdict.PROSE not in before and 2 * before.count(Verdict.FACT) >= len(before) > 0

    def _names(self, text: str) -> set[str]:
        return set(self.lexicon.symbols(text)) - self.lexicon.common

    def _named_before_pronoun(self, text: str) -> int | None:
        """How many names come before the sentence's first pronoun. None if it has none."""
        symbols = self.lexicon.symbols(text)
        first = next((place for place, symbol in enumerate(symbols) if symbol in self.lexicon.pronouns), None)
        return None if first is None else len(set(symbols[:first]) - self.lexicon.common)

    def unread(self, question: str) -> bool:
        """Whether the answer may lie in a sentence that is no fact. One that is beside the point does not count."""
        if self.counts[Verdict.FACT] == len(self.facts):  # so a plain story never waits for the stemmer
            return False
        if 2 * self.counts[Verdict.PROSE] + self.counts[Verdict.DOUBTFUL] > len(self.facts):
            return True
        for place in range(self._stemmed, len(self.facts)):
            if self.verdicts[place] != Verdict.FACT:
                self._by_stem.add(place, self._stems(self.facts[place].text))
        self._stemmed = len(self.facts)
        is_trained_kind = self.sieve.judge(question).is_story
        stems = self._stems(" ".join(self._names(question)) if is_trained_kind else question)
        shared = Counter(place for root in stems for place in self._by_stem[root]).items()
        if is_trained_kind:
            return any(not self.verdicts[place].is_story and count == len(stems) for place, count in shared)
        return any(not self.verdicts[place].is_story or count > 1 for place, count in shared)

    def passed_over(self, question: str, answer: str) -> bool:
        """Whether, in a short story, a sentence that is not read has the last word on a fact that gives the answer."""
        if not self.counts[Verdict.PROSE] or len(self.facts) > WHOLE:
            return False
        names = self._names(f"{question} {answer}")
        about = [place for place, fact in enumerate(self.facts) if names <= self._names(fact.text)]
        if not any(self.verdicts[place] == Verdict.FACT for place in about):
            return False
        return not self.verdicts[about[-1]].is_story and self.facts[about[-1]] not in self.read(question)

    def _stems(self, text: str) -> set[str]:
        """Short common words say nothing of the topic."""
        symbols = self.lexicon.symbols(text)
        return {stem(word) for word in symbols if len(word) > SHORT or word not in self.lexicon.common}
