"""What a model knows of its language. All of it is counted from the training questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from os.path import commonprefix

from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Question

GAP, UNKNOWN = 0, 1  # ids of the mark between sentences, and of any word outside the vocabulary
FEW = 3  # the fewest sightings that make a word known, a blank a name's place, or an ending an inflection


@dataclass
class Lexicon:
    vocabulary: list[str] = field(default_factory=lambda: ["<gap>", "<unknown>"])
    labels: list[str] = field(default_factory=lambda: [""])  # answers that memory need not spell; "" ends an answer
    names: list[str] = field(default_factory=list)  # words that stand for a person, place or thing
    lemmas: dict[str, str] = field(default_factory=dict)  # inflected word -> the form that answers take
    spellings: dict[str, str] = field(default_factory=dict)  # a story's phrase -> its label, where they differ
    anchors: dict[str, list[int]] = field(default_factory=dict)  # question pattern -> words that memory must hold
    recalled: list[str] = field(default_factory=list)  # question patterns answered by a name that the story lacks
    longest: int = 1  # the most steps in an ordered answer
    # Only the bundled model has these. Further training drops them, since it teaches new kinds of sentence.
    cues: dict[str, list[float]] = field(default_factory=dict)  # the sieve's weights
    pronouns: list[str] = field(default_factory=list)  # words that may lean on the sentence before

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    @cached_property
    def common(self) -> set[str]:
        return set(self.vocabulary) - set(self.names)

    def symbols(self, text: str) -> list[str]:
        return [self.lemmas.get(word, word) for word in words(text)]

    def ending(self, word: str) -> str:
        return "-" + word[len(commonprefix([word, self.lemmas[word]])) :]

    def pattern(self, symbols: Sequence[str]) -> str:
        return " ".join(symbol if symbol in self.common else "_" for symbol in symbols)

    def needs(self, question: str) -> list[list[str]]:
        """Groups of words. Memory can answer the question only if it holds a word of each group."""
        symbols = self.symbols(question)
        if (places := self.anchors.get(self.pattern(symbols))) is not None:
            return [[symbols[place]] for place in places]
        return [[symbol for symbol in symbols if symbol not in self.common] or symbols]

    def with_words(self, new: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*self.vocabulary, *new]))


def in_story(questions: Sequence[Question], memory: Sequence[Fact]) -> Sequence[Question]:
    """The questions, each with the shared memory told before its own context."""
    story = tuple(memory)
    return [q._replace(context=story + (q.context or ())) for q in questions] if story else questions


def learn_lexicon(questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """Extend a lexicon with what these stories show. Known words and labels keep their numbers."""
    questions = in_story(questions, memory)
    stories: dict[object, set[str]] = defaultdict(set)
    for question in questions:
        stories[question.story].update([question.text, *(fact.text for fact in question.context or ())])
    split = cache(words)
    counts = Counter(word for texts in stories.values() for word in {w for text in texts for w in split(text)})
    least = min(max(FEW, len(stories) // 5000), len(stories))
    frequent = sorted(word for word, count in counts.items() if count >= least)
    answered = [question for question in questions if question.answers]
    given = {(q.story, word) for q in answered for member in q.answers or () for word in split(member)}
    answer_words = {word for word, count in Counter(word for _, word in given).items() if count >= least}
    lexicon = Lexicon(lemmas=_lemmas(answer_words, frequent) | known.lemmas)

    line = cache(lambda text: f" {' '.join(lexicon.symbols(text))} ")
    told = ["|".join([line(fact.text) for fact in question.context or ()]) for question in answered]
    pointed, absent, longest = Counter[str](), Counter[str](), known.longest
    spelt: dict[str, Counter[str]] = defaultdict(Counter)
    for question, story in zip(answered, told):
        members = question.answers or ()
        if question.match == "sequence":
            longest = max(longest, len(members))
        for member in members:
            if line(member) not in story:
                absent[member] += 1
            elif question.match != "sequence":
                pointed[member] += 1
                # A form that never comes first still takes the label, as the pointer may land on it.
                for place, form in enumerate(_as_told(question, member, lexicon) if lexicon.lemmas else ()):
                    spelt[form][fold(member)] += place == 0

    asked = [line(question.text).split() for question in answered]
    names = {line(m).strip() for m, count in pointed.items() if count > 4 * absent[m] and len(split(m)) == 1}
    labels = sorted(absent)
    label_words = [symbol for label in labels for symbol in lexicon.symbols(label)]
    vocabulary = known.with_words([*frequent, *label_words, *lexicon.lemmas.values()])
    names = (names | _blanks(asked, told)) & (set(vocabulary) - known.common)
    lexicon = Lexicon(
        vocabulary=list(dict.fromkeys([*vocabulary, *map(lexicon.ending, lexicon.lemmas)])),
        labels=list({fold(label): label for label in [*known.labels, *labels]}.values()),
        names=sorted(names | set(known.names)),
        lemmas=lexicon.lemmas,
        spellings=known.spellings
        | {form: to for form, seen in spelt.items() if (to := max(seen, key=seen.__getitem__)) != form},
        longest=longest,
    )
    lexicon.anchors = known.anchors | _anchors(lexicon, asked, told)
    recalled = {
        lexicon.pattern(symbols)
        for question, symbols, story in zip(answered, asked, told)
        if any(line(member).strip() in names and line(member) not in story for member in question.answers or ())
    }
    lexicon.recalled = sorted(recalled | set(known.recalled))
    return lexicon


def _lemmas(answers: set[str], vocabulary: Sequence[str]) -> dict[str, str]:
    """Two endings are inflections if many nouns take both. Answers are the words known to be nouns."""
    by_start = defaultdict(list)
    for word in vocabulary:
        by_start[word[:3]].append(word)
    pairs = defaultdict(list)
    nouns = sorted(noun for noun in answers if noun.isalpha())
    for noun in nouns:
        for word in by_start[noun[:3]]:
            stem = len(commonprefix([noun, word]))
            lemma_first = word not in answers or (len(noun), noun) < (len(word), word)
            if lemma_first and stem >= max(3, len(noun) - 3, len(word) - 4) and word != noun:
                pairs[noun[stem:], word[stem:]].append((word, noun))
    least = max(FEW, len(nouns) // 50)  # a large vocabulary has many chance pairs, such as car and card
    lemmas = {word: noun for found in sorted(pairs.values(), key=len) if len(found) >= least for word, noun in found}
    return {word: lemmas.get(noun, noun) for word, noun in lemmas.items()}


def _as_told(question: Question, member: str, lexicon: Lexicon) -> list[str]:
    """The forms in which the story gives an answer: its own spelling first, and then the latest first."""
    wanted, plain, forms = lexicon.symbols(member), fold(member), []
    for fact in reversed(question.context or ()):
        symbols = lexicon.symbols(fact.text)
        for start in range(len(symbols)):
            if symbols[start : start + len(wanted)] == wanted:
                forms.append(" ".join(words(fact.text)[start : start + len(wanted)]))
    return sorted(dict.fromkeys(forms), key=lambda form: form != plain)


def _blanks(asked: Sequence[list[str]], told: Sequence[str]) -> set[str]:
    """Words that mostly fill a blank in a question, where several words fit and the story always has the one asked."""
    fillers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    optional, present, total = set(), Counter[str](), Counter[str]()
    for symbols, story in zip(asked, told):
        total.update(symbols)
        for place, symbol in enumerate(symbols):
            frame = (*symbols[:place], "_", *symbols[place + 1 :])
            fillers[frame][symbol] += 1
            if f" {symbol} " in story:
                present[symbol] += 1
            else:
                optional.add(frame)
    filled = Counter[str]()
    for frame, seen in fillers.items():
        if len(seen) >= FEW and seen.total() >= 10 * FEW and frame not in optional:
            filled.update(seen)
    return {symbol for symbol, count in filled.items() if 10 * count >= total[symbol] <= present[symbol] / 0.95}


def _anchors(lexicon: Lexicon, asked: Sequence[list[str]], told: Sequence[str]) -> dict[str, list[int]]:
    """For each frequent question pattern, the names that were in the story whenever it had an answer."""
    places: dict[str, set[int]] = {}
    seen = Counter[str]()
    for symbols, story in zip(asked, told):
        pattern = lexicon.pattern(symbols)
        held = {i for i, symbol in enumerate(symbols) if symbol not in lexicon.common and f" {symbol} " in story}
        places[pattern] = places.get(pattern, held) & held
        seen[pattern] += 1
    return {pattern: sorted(places[pattern]) for pattern, count in seen.items() if count >= 10 * FEW}
