"""A dialogue's replies as learned wordings with blanks. A blank is filled with a word that the dialogue has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from kvmemnet.errors import InputError
from kvmemnet.memory.lexicon import FEW, Lexicon, in_story
from kvmemnet.readers.words import COMPOUND, compounds
from kvmemnet.records import Fact, Question

MOST_BLANKS = 8  # of a reply
RARE = 0.02  # a word in less than this share of the dialogues is taken for a name
Wording = tuple[str | None, ...]  # what stands between the words, and the words, in turn; None is a blank


class Turn(NamedTuple):
    reply: Wording  # with no blanks
    heard: frozenset[str]  # the words of the reply that the dialogue already has


def turn_of(question: Question, symbols: Callable[[str], Collection[str]]) -> Turn:
    if len(question.answers or ()) != 1:
        raise InputError("each turn of a dialogue needs just one reply", question.source, question.line)
    reply, heard = tuple(COMPOUND.split((question.answers or ())[0])), set[str]()
    wanted = {word for _, word in _words(reply)}
    for fact in question.context or ():
        heard |= wanted.intersection(symbols(fact.text))
    return Turn(reply, frozenset(heard))


def learn_dialogue_lexicon(questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """Extends a lexicon with these dialogues' words and replies. Those that it has keep their numbers."""
    questions, symbols = in_story(questions, memory), cache(compounds)
    dialogues: dict[object, set[str]] = defaultdict(set)
    for question in questions:
        dialogues[question.story].update(fact.text for fact in question.context or ())
    counts = Counter(word for texts in dialogues.values() for word in {w for text in texts for w in symbols(text)})
    vocabulary = known.with_words(sorted(word for word, count in counts.items() if count >= min(FEW, len(dialogues))))
    turns = Counter(turn_of(question, symbols) for question in questions)
    fillers = _fillers(turns)
    rare = {word for word, count in counts.items() if count < RARE * len(dialogues)}
    wordings = [*map(tuple, known.replies), *_wordings(turns, fillers)]
    return Lexicon(
        vocabulary=vocabulary,
        names=sorted((fillers | rare).intersection(vocabulary) - known.common | set(known.names)),
        replies=[list(wording) for wording in dict.fromkeys(wordings)],
    )


def _fillers(turns: Counter[Turn]) -> set[str]:
    """Words that take one another's place in a reply, mostly after the dialogue has had them."""
    found: set[str] = set()
    for _ in range(2):  # once some are blanked, more replies differ in just one word
        places: dict[Wording, list[tuple[str, bool]]] = defaultdict(list)
        for turn in turns:
            known = [at for at, word in _words(turn.reply) if word in found]
            for at, word in _words(turn.reply):
                marked = (*turn.reply[:at], "", *turn.reply[at + 1 :])
                places[_with_blanks(marked, set(known) - {at})].append((word, word in turn.heard))
        for uses in places.values():
            heard = [word for word, was_heard in uses if was_heard]
            if len(set(heard)) >= FEW and 2 * len(heard) > len(uses):
                found.update(heard)
    return found


def _wordings(turns: Counter[Turn], fillers: set[str]) -> Iterable[Wording]:
    """Where all the replies of a kind have the same word, as "cheap, moderate or expensive?" has, it is no blank."""
    kinds: dict[Wording, list[Turn]] = defaultdict(list)
    for turn in turns:
        kinds[_skeleton(turn.reply, fillers)].append(turn)
    for alike in kinds.values():
        varying = {at for at, _ in _words(alike[0].reply) if len({turn.reply[at] for turn in alike}) > 1}
        for turn in alike:
            places = [at for at, word in _words(turn.reply) if at in varying and word in turn.heard]
            yield _with_blanks(turn.reply, places[:MOST_BLANKS])


class ReplyParser:
    """Finds the wording of a training reply, and what fills its blanks."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.by_length: dict[int, list[tuple[int, Wording]]] = defaultdict(list)
        for number, wording in sorted(enumerate(lexicon.replies), key=lambda pair: -pair[1].count(None)):
            self.by_length[len(wording)].append((number, tuple(wording)))
        self.parse = cache(self._parse)

    def _parse(self, turn: Turn) -> tuple[int, list[str]]:
        """Of the wordings that fit, the one with the most blanks."""
        heard = {at: word for at, word in _words(turn.reply) if word in turn.heard}
        for number, wording in self.by_length[len(turn.reply)]:
            if all(at in heard if piece is None else piece == turn.reply[at] for at, piece in enumerate(wording)):
                return number, [heard[at] for at, piece in enumerate(wording) if piece is None]
        raise LookupError(f"the lexicon was not learned from the reply {filled(turn.reply, [])!r}")


def filled(wording: Iterable[str | None], fillers: Iterable[str]) -> str:
    rest = iter(fillers)
    return "".join(next(rest) if piece is None else piece for piece in wording)


def _words(wording: Wording) -> list[tuple[int, str]]:
    """The place of each word, and its folded form."""
    return [(at, _folded(piece)) for at, piece in enumerate(wording) if at % 2 and piece]


@cache
def _folded(word: str) -> str:
    return compounds(word)[0]


def _skeleton(reply: Wording, names: Collection[str]) -> Wording:
    return _with_blanks(reply, [at for at, word in _words(reply) if word in names])


def _with_blanks(reply: Wording, places: Collection[int]) -> Wording:
    return tuple(None if at in places else piece for at, piece in enumerate(reply))
