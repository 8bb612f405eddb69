"""The words that a graph model gives an embedding: those of the patterns, and of the questions less their topics."""

from collections import Counter
from collections.abc import Sequence

from kvmemnet.errors import InputError
from kvmemnet.memory.graph.links import Link, document_links, triple_links
from kvmemnet.memory.lexicon import FEW, Lexicon
from kvmemnet.memory.names import BRACKETS, NO_ENTITY, Entities, Mention
from kvmemnet.records import Fact, Kind, Question

TOPIC = "<topic>"  # stands in a question for the name that it is about
PREFIXES = 3, 5  # a word is also known by this many of its first letters, which stand in for its stem in any language
NO_MENTION = Mention(0, 0, NO_ENTITY)


def prefixes(word: str) -> list[str]:
    return [f"{word[:size]}-" for size in PREFIXES]


def learn_graph_lexicon(kind: Kind, questions: Sequence[Question], memory: Sequence[Fact], known: Lexicon) -> Lexicon:
    """Entities get no place in it, so facts can change after training."""
    facts = [*memory, *dict.fromkeys(fact for question in questions for fact in question.context or ())]
    if kind == "triples":
        labels, links = list(known.labels), list(triple_links(facts))
        pattern_words = {word for pattern in {link.pattern for link in links} for word in pattern}
    else:
        labels = list(dict.fromkeys([*known.labels, *_named_in(questions, facts)]))
        links = list(document_links(facts, labels, None))
        pattern_words = _frequent_in_patterns(links, least=max(FEW, len(facts) / 1500))
    asked = _question_words(questions, Entities({name for link in links for name in (link.subject, link.value)}))
    vocabulary = pattern_words | asked | {prefix for word in asked for prefix in prefixes(word)}
    return Lexicon(known.with_words([TOPIC, *sorted(vocabulary - {""})]), labels)


def _named_in(questions: Sequence[Question], facts: Sequence[Fact]) -> list[str]:
    """The answers and topics, which are names even where a document gives them no capital."""
    titles = Entities(fact.title for fact in facts if fact.title)
    seen = Counter(name for q in questions for name in (*(q.answers or ()), *BRACKETS.findall(q.text)))
    # A title such as "It" must not turn every "it" into a mention, but "Western" may be a common answer too.
    common = FEW + len(questions) / 200
    return [name for name, count in seen.items() if titles.number(name) == NO_ENTITY or count > common]


def _frequent_in_patterns(links: Sequence[Link], least: float) -> set[str]:
    """The words that so many sentences have, and the marks."""
    counts = Counter(word for _, word in {(link.fact, word) for link in links for word in link.pattern})
    return {word for word, count in counts.items() if count >= least or word.startswith("<")}


def _question_words(questions: Sequence[Question], entities: Entities) -> set[str]:
    """The longest name in each question is taken for its topic, and left out."""
    counts, names_any = Counter[str](), False
    for question in questions:
        said, mentions = entities.in_question(question.text)
        names_any = names_any or any(mention.entity != NO_ENTITY for mention in mentions)
        topic = max(mentions, key=lambda m: len(" ".join(said[m.start : m.end])), default=NO_MENTION)
        counts.update(said[: topic.start] + said[topic.end :])
    if not names_any:
        raise InputError("no training question names anything in memory; check --memory", questions[0].source)
    return {word for word, count in counts.items() if count > len(questions) / 20_000}
