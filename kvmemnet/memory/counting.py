"""Learns a lexicon from training stories, by counting alone, so that nothing here knows any language."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from kvmemnet.memory.inflections import irregular_forms, regular_forms
from kvmemnet.memory.lexicon import FEW, Lexicon, in_story
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Question

FLAWED = 0.02  # share of a data set's stories that may lack the name asked about, by mistake
MANY_FILLERS = 6  # equally likely words in one place, which make it a place for names
SAMPLE = 5000  # stories that are enough to count in
USUAL = 10 * FEW  # sightings from which a pattern's habits are trusted


class Example(NamedTuple):
    """A question that has an answer, in symbols."""

    question: Question
    asked: list[str]
    story: str  # each sentence between spaces, so that a search finds whole words

    @property
    def answers(self) -> Sequence[str]:
        return self.question.answers or ()

    def holds(self, phrase: str) -> bool:
        return f" {phrase} " in self.story


def learn_lexicon(questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """Extends a lexicon with what these stories show. Known words and labels keep their numbers."""
    questions = in_story(questions, memory)
    frequent, answer_words = _frequent_words(questions)
    irregular = {form: noun for form, noun in irregular_forms(questions, answer_words).items() if form in frequent}
    lemmatiser = Lexicon(lemmas=regular_forms(answer_words, frequent) | irregular | known.lemmas)
    phrase = cache(lambda text: " ".join(lemmatiser.symbols(text)))
    examples = [
        Example(q, phrase(q.text).split(), "|".join([f" {phrase(fact.text)} " for fact in q.context or ()]))
        for q in questions
        if q.answers
    ]

    pointed, absent = _count_answers(examples, phrase)
    labels = sorted(absent)
    label_words = [symbol for label in labels for symbol in lemmatiser.symbols(label)]
    vocabulary = known.with_words([*frequent, *label_words, *lemmatiser.lemmas.values()])
    mostly_pointed = {phrase(m) for m, count in pointed.items() if count > 4 * absent[m] and len(words(m)) == 1}
    names = (mostly_pointed | _blank_fillers(examples)) & (set(vocabulary) - known.common)
    lexicon = Lexicon(
        vocabulary=list(dict.fromkeys([*vocabulary, *map(lemmatiser.ending, lemmatiser.lemmas)])),
        labels=list({fold(label): label for label in [*known.labels, *labels]}.values()),
        names=sorted(names | set(known.names)),
        lemmas=lemmatiser.lemmas,
        spellings=known.spellings | _spellings(examples, lemmatiser),
        longest=max([known.longest, *(len(e.answers) for e in examples if e.question.match == "sequence")]),
    )

    # Patterns blank the names, so these come last.
    lexicon.linking = sorted(_linking(examples, lexicon, pointed) | set(known.linking))
    lexicon.most_names = max(known.most_names, _most_names(examples, lexicon))
    lexicon.anchors = known.anchors | _anchors(examples, lexicon)
    recalling = (e for e in examples if any(phrase(m) in names and not e.holds(phrase(m)) for m in e.answers))
    lexicon.recalled = sorted({lexicon.pattern(example.asked) for example in recalling} | set(known.recalled))
    return lexicon


def _frequent_words(questions: Sequence[Question]) -> tuple[list[str], set[str]]:
    """The words that enough stories have, and those that enough stories have in an answer."""
    texts: dict[object, set[str]] = defaultdict(set)
    answers: dict[object, set[str]] = defaultdict(set)
    for question in questions:
        texts[question.story].update([question.text, *(fact.text for fact in question.context or ())])
        answers[question.story].update(question.answers or ())
    split, least = cache(words), min(max(FEW, len(texts) // 5000), len(texts))

    def frequent(stories: dict[object, set[str]]) -> set[str]:
        counts = Counter(word for story in stories.values() for word in {w for text in story for w in split(text)})
        return {word for word, count in counts.items() if count >= least}

    return sorted(frequent(texts)), frequent(answers)


def _count_answers(examples: Sequence[Example], phrase: Callable[[str], str]) -> tuple[Counter[str], Counter[str]]:
    """How often each answer could be pointed at in its story, and how often the story lacked it."""
    pointed, absent = Counter[str](), Counter[str]()
    for example in examples:
        for member in example.answers:
            if not example.holds(phrase(member)):
                absent[member] += 1
            elif example.question.match != "sequence":
                pointed[member] += 1
    return pointed, absent


def _spellings(examples: Sequence[Example], lemmatiser: Lexicon) -> dict[str, str]:
    """For each form in which a story gives an answer, the label that it most often has, where that differs."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples if lemmatiser.lemmas else ():
        for member in example.answers if example.question.match != "sequence" else ():
            for place, form in enumerate(_forms(example.question, member, lemmatiser)):
                # A form that never comes first still takes the label, as the pointer may land on it.
                votes[form][fold(member)] += place == 0
    labels = {form: max(seen, key=seen.__getitem__) for form, seen in votes.items()}
    return {form: label for form, label in labels.items() if label != form}


def _forms(question: Question, member: str, lemmatiser: Lexicon) -> list[str]:
    """The forms in which the story gives an answer: its own spelling first, and then the latest first."""
    wanted, plain, forms = lemmatiser.symbols(member), fold(member), []
    for fact in reversed(question.context or ()):
        symbols = lemmatiser.symbols(fact.text)
        for start in range(len(symbols)):
            if symbols[start : start + len(wanted)] == wanted:
                forms.append(" ".join(words(fact.text)[start : start + len(wanted)]))
    return sorted(dict.fromkeys(forms), key=lambda form: form != plain)


def _blank_fillers(examples: Sequence[Example]) -> set[str]:
    """Words that often fill a blank in a question, where several words fit and the story always has the one asked."""
    fillers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)  # of each question with one word blanked
    absent, asked, in_story_too = Counter[tuple[str, ...]](), Counter[str](), Counter[str]()
    for example in examples:
        asked.update(example.asked)
        for place, symbol in enumerate(example.asked):
            frame = (*example.asked[:place], "_", *example.asked[place + 1 :])
            fillers[frame][symbol] += 1
            if example.holds(symbol):
                in_story_too[symbol] += 1
            else:
                absent[frame] += 1
    filled = Counter[str]()
    for frame, seen in fillers.items():
        if len(seen) >= FEW and seen.total() >= USUAL and absent[frame] <= FLAWED * seen.total():
            filled.update(seen)
    often = {symbol for symbol, count in filled.items() if 10 * count >= asked[symbol]}
    return {symbol for symbol in often if in_story_too[symbol] >= 0.95 * asked[symbol]}


def _linking(examples: Sequence[Example], lexicon: Lexicon, pointed: Counter[str]) -> set[str]:
    """Words that no question asks about may still be things in a chain, if they stand where many others do."""
    sentences = {fact.text for e in _sample(examples) for fact in e.question.context or ()}
    fillers: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # between two words
    for sentence in sentences:
        symbols = lexicon.symbols(sentence)
        around = ["^", *lexicon.pattern(symbols).split(), "$"]
        for before, symbol, after in zip(around, symbols, around[2:]):
            fillers[before, after][symbol] += 1
    seen, among_many = Counter[str](), Counter[str]()
    for counts in fillers.values():
        seen.update(counts)
        if counts.total() ** 2 >= MANY_FILLERS * sum(count**2 for count in counts.values()):
            among_many.update(counts)
    interchangeable = {symbol for symbol, count in among_many.items() if count > 0.7 * seen[symbol]}
    in_answers = {symbol for member in pointed if member not in lexicon.labels for symbol in lexicon.symbols(member)}
    return (interchangeable | in_answers) & lexicon.common


def _most_names(examples: Sequence[Example], lexicon: Lexicon) -> int:
    """In all but a hundredth of the stories."""
    counts = sorted(len({*e.story.split()} - lexicon.common - {"|"}) for e in _sample(examples))
    return counts[len(counts) * 99 // 100] if counts else 0


def _sample(examples: Sequence[Example]) -> Sequence[Example]:
    return examples[:: len(examples) // SAMPLE + 1]


def _anchors(examples: Sequence[Example], lexicon: Lexicon) -> dict[str, list[int]]:
    """For each frequent question pattern, the places of the names that were in the story whenever it had an answer."""
    places: dict[str, set[int]] = {}
    seen = Counter[str]()
    for example in examples:
        pattern = lexicon.pattern(example.asked)
        held = {at for at, symbol in enumerate(example.asked) if symbol not in lexicon.common and example.holds(symbol)}
        places[pattern] = places.get(pattern, held) & held
        seen[pattern] += 1
    return {pattern: sorted(places[pattern]) for pattern, count in seen.items() if count >= USUAL}
