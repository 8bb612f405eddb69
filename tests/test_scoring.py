import pytest

from kvmemnet import Question
from kvmemnet.scoring import report, score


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
    ],
)
def test_scores(match, wanted, given, expected):
    assert score(Question("?", answers=tuple(wanted), match=match), given) == pytest.approx(expected)


def test_unlabelled_questions_are_counted_but_not_scored():
    unlabelled = True, score(Question("?"), [])
    assert report("none", [unlabelled]).accuracy is None
    found = report("half", [unlabelled, (False, score(Question("?", answers=("x",)), ["x"]))])
    assert (found.questions, found.accuracy, found.abstained) == (2, 1, 0.5)
