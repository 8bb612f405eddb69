import pytest

from kvmemnet import Fact, Question
from kvmemnet.answer.evidence import Trace
from kvmemnet.answer.guess import NO_GUESS, Guess
from kvmemnet.evaluation.marking import judge
from kvmemnet.evaluation.misses import Causes
from kvmemnet.evaluation.report import report
from kvmemnet.evaluation.scores import score
from kvmemnet.memory.facts import Memory
from kvmemnet.records import Coverage, Read

ATTIC, SHED = "Ana went to the attic.", "Bo is no longer in the garden shed."
FILMS = [("War Games", "director", "John Badham"), ("Platoon", "genre", "War")]


@pytest.mark.parametrize(
    ("match", "wanted", "given", "expected"),
    [
        ("set", ["a1", "b1"], ["B1", "a1"], (1, 1, 1, 1)),
        ("set", ["a1", "b1"], ["b1"], (0, 1, 2 / 3, 2 / 3)),
        ("set", ["Café"], ["cafe"], (1, 1, 1, 1)),
        ("set", [], [], (1, 1, 1, 1)),
        ("set", [], ["shed"], (0, 0, 0, 0)),
        ("set", ["shed"], [], (0, 0, 0, 0)),
        ("sequence", ["n", "e"], ["e", "n"], (0, 0, 1, 1)),
        ("sequence", ["n", "n"], ["n"], (0, 1, 1, 2 / 3)),
        ("any", ["the red barn", "mill"], ["mill"], (1, 1, 1, 1)),
        ("any", ["the red barn", "mill"], ["barn"], (0, 0, 0, 2 / 3)),
        ("any", ["the red barn"], ["A red barn."], (1, 1, 1, 1)),
        ("any", ["U.S. for 1,000 days"], ["US for 1000 days"], (1, 1, 1, 1)),
        ("any", ["the"], ["a"], (0, 0, 0, 1)),
    ],
)
def test_scores(match, wanted, given, expected):
    assert score(Question("?", answers=tuple(wanted), match=match), given) == pytest.approx(expected)


@pytest.mark.parametrize("match", ["set", "sequence", "any"])
def test_signs_count(match):
    def equal(pair):
        label, answer = pair.split("~")
        return score(Question("?", answers=(label,), match=match), [answer]).accuracy

    apart = "-5~5 −5~5 -$5~$5 C++~C# C++~C 1.5~15 1.5~1-5 1,5~15 1/2~12 .5~5 1.55~15.5 O+~O- <5~>5 $5~€5 007~7"
    assert [pair for pair in apart.split() if equal(pair)] == []
    assert all(map(equal, ["−5~-5", "C++~c++", "1.5.~1.5", "COVID-19~covid 19", "Portland, Maine~portland maine"]))


def guess(answers, confidence=1.0, read=()):
    return Guess(answers, confidence, lambda: Trace([], [[Read(text, text, 1) for text in read]]))


def outcome(label, found, given=True, facts=(), text="Where?", **fields):
    return judge(Question(text, answers=label, **fields), found, given, Causes(Memory(facts)))


def test_unlabelled_questions_are_counted_but_not_scored():
    unlabelled = outcome(None, NO_GUESS)
    assert report("none", [unlabelled]).accuracy is report("none", [unlabelled]).calibration_error is None
    found = report("half", [unlabelled, outcome(("x",), guess(["x"]))])
    assert (found.questions, found.accuracy, found.abstained, found.calibration_error) == (2, 1, 0.5, 0)


def test_calibration_and_coverage_count_withheld_guesses():
    guesses = [guess(["x"], 1.0), guess(["y"], 0.9), guess(["x"], 0.2), NO_GUESS]
    found = report("", [outcome(("x",), each, each.confidence > 0.5) for each in guesses])
    assert found.calibration_error == pytest.approx(2 / 3 * (0.95 - 0.5) + 1 / 3 * (1 - 0.2))
    assert found.coverage[0] == Coverage(0, 0.75, 2 / 3) and found.coverage[-1] == Coverage(0.99, 0.25, 1)
    assert found.accuracy == 0.25 and found.misses == {"absent": 2, "not retrieved": 0, "misread": 0, "withheld": 1}


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize(
    ("label", "answers", "given", "fields", "miss"),
    [
        (("attic",), ["attic"], True, {}, None),
        (("attic",), ["attic"], False, {}, "withheld"),
        (("attic",), ["Ana"], True, {}, "misread"),
        (("attic",), ["Ana"], False, {}, "misread"),
        (("attic",), ["attic", "Ana"], True, {}, "misread"),
        (("Garden Shed",), ["attic"], True, {}, "not retrieved"),
        (("cellar",), ["attic"], True, {}, "absent"),
        (("tic",), ["attic"], True, {}, "absent"),
        (("attic", "cellar"), ["attic"], True, {}, "absent"),
        (("shed", "cellar"), ["attic"], True, {"match": "any"}, "not retrieved"),
        ((), ["attic"], True, {}, "absent"),
        ((), ["attic"], False, {}, None),
        (("no",), ["yes"], True, {}, "misread"),
        (("ja",), ["nein"], True, {}, "misread"),
        (("2",), ["attic"], True, {"text": "How many rooms?"}, "misread"),
        (("n", "e"), ["attic"], True, {"match": "sequence"}, "misread"),
    ],
)
def test_misses(own, label, answers, given, fields, miss):
    facts = Fact(ATTIC), Fact(SHED)
    held = {"context": facts} if own else {"facts": facts}
    assert outcome(label, guess(answers, read=[ATTIC]), given, **held, **fields).miss == miss


def test_a_verdict_needs_its_supporting_facts_to_be_read():
    story, wrong = (Fact(ATTIC), Fact(SHED)), guess(["yes"], read=[ATTIC])
    assert [outcome(("no",), wrong, context=story, supporting=(n,)).miss for n in (0, 1)] == [
        "misread",
        "not retrieved",
    ]
    assert outcome(("no",), NO_GUESS).miss == "absent"


@pytest.mark.parametrize(("label", "miss"), [("war", "not retrieved"), ("Games", "absent"), ("war games", "misread")])
def test_a_name_among_triples_counts_only_when_whole(label, miss):
    facts = [Fact(" | ".join(triple), triple=triple) for triple in FILMS]
    wrong = Guess(["Platoon"], 1, lambda: Trace(facts[:1], [[Read("John Badham director", "War Games", 1)]]))
    assert outcome((label,), wrong, facts=facts).miss == miss
