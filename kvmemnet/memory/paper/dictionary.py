"""The dictionary of the paper's network: the words that get an embedding, and the answers that a story can have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from kvmemnet.memory.counting import learn_lexicon
from kvmemnet.memory.lexicon import FEW, Lexicon
from kvmemnet.memory.names import BRACKETS, NO_ENTITY, Entities, Mention, is_inside
from kvmemnet.memory.paper.layouts import TITLE, WINDOW
from kvmemnet.memory.steps import BACKWARDS
from kvmemnet.readers.words import fold, words
from kvmemnet.records import Fact, Question

MEMBERS = "\n"  # between the members of a story's label
MANY = 50  # sightings that earn an entity an embedding; a rarer one is told apart by its spelling alone
MOST_WORDS = 4000


def story_labels(question: Question) -> list[str]:
    """As in MemN2N, a whole set or path is one candidate."""
    members = question.answers or ()
    if members and question.match == "any":
        return list(members)
    return [MEMBERS.join(members if question.match == "sequence" else sorted(members, key=fold))]


def story_dictionary(questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    labels = sorted({label for question in questions for label in story_labels(question)})
    lexicon = learn_lexicon(questions, memory, known)
    return replace(lexicon, labels=list(dict.fromkeys([*known.labels, *labels])), longest=1)


def question_words(text: str, *entities: Entities) -> tuple[list[str], list[str]]:
    """The question's words with each name made one word, and those names. A name within another does not count."""
    said, mentions = list[str](), list[Mention]()
    for some in entities:
        said, found = some.in_question(text)
        mentions += found
    outermost = sorted({(mention.start, mention.end) for mention in mentions if not is_inside(mention, mentions)})
    names = [" ".join(said[start:end]) for start, end in outermost]
    in_names = {at for start, end in outermost for at in range(start, end)}
    return [word for at, word in enumerate(said) if at not in in_names] + names, names


def dictionary(questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """For triples and documents. `names` are entities that documents may not capitalise, such as a genre."""
    facts = dict.fromkeys([*memory, *(fact for question in questions for fact in question.context or ())])
    triples = [fact.triple for fact in facts if fact.triple]
    titles = {fold(title) for title in {fact.title for fact in facts} if title}
    names: set[str] = set()
    if not triples:  # the answers and topics, unless an answer is a whole sentence
        given = {name for q in questions for name in (*(q.answers or ()), *BRACKETS.findall(q.text))}
        names = {*map(fold, given - {fact.text for fact in facts})} - titles

    counts = Counter(fold(name) for subject, _, value in triples for name in (subject, value))
    entities = Entities([*counts, *titles, *names])
    counts.update(word for fact in facts if not fact.triple for word in words(fact.text))
    counts.update(word for question in questions for word in question_words(question.text, entities)[0])
    common = [w for w, count in counts.most_common() if count >= (FEW if entities.number(w) == NO_ENTITY else MANY)]
    relations = sorted({way + relation for _, relation, _ in triples for way in ("", BACKWARDS)})
    return Lexicon(
        vocabulary=known.with_words([WINDOW, TITLE, *relations, *common[:MOST_WORDS]]),
        names=sorted(names | set(known.names)),
        longest=max([known.longest, *(len(q.answers or ()) for q in questions if q.match != "any")]),
    )
