from random import Random

import pytest

import kvmemnet
from kvmemnet.answer.confidence import KNOTS, Calibration, Checked
from kvmemnet.settings import MIN_CONFIDENCE
from tests.paths import FIXTURES
from tests.tiny import stories, write


def drawn(chance, count=20_000):
    random = Random(0)
    return [Checked(score := random.random(), random.random() < chance(score)) for _ in range(count)]


@pytest.mark.parametrize("chance", [lambda score: score, lambda score: score**2, lambda score: score / 2])
def test_scores_become_the_share_that_is_right(chance):
    calibration = Calibration().fitted(drawn(chance))
    scores = 0.1, 0.3, 0.5, 0.7, 0.9
    assert [*map(calibration.chance, scores)] == pytest.approx([*map(chance, scores)], abs=0.04)


def test_scores_that_validation_never_saw_stand_as_they_are():
    assert Calibration().fitted([]).chances == KNOTS
    assert Calibration().fitted([Checked(0.999, True)] * 1000).chance(0.1) == pytest.approx(0.1)


def test_a_lower_score_never_has_a_higher_chance():
    calibration = Calibration().fitted([Checked(1.0, number % 2) for number in range(1000)])
    assert calibration.chance(0.9) == calibration.chance(1.0) == pytest.approx(0.5, abs=0.01)


def test_validation_with_no_unanswerable_question_does_not_let_faint_guesses_through():
    assert Calibration().fitted(drawn(lambda _: 1)).chance(0.04) < MIN_CONFIDENCE


def test_train_calibrates_on_its_validation_questions(tmp_path):
    """The validation labels are all wrong, so no answer may be given."""
    training = stories(200).questions[::2]
    wrong = [question._replace(answers=("nowhere",)) for question in stories(400, seed=1).questions[::2]]
    for name, questions in ("train", training), ("valid", wrong):
        write(tmp_path / f"{name}.jsonl", questions)
    kvmemnet.train(tmp_path, tmp_path / "model", hops=1, width=16, steps=80)
    guessed = list(kvmemnet.load(tmp_path / "model", min_confidence=0).answer(training))
    assert sum(bool(answer.answers) for answer in guessed) > 90
    assert max(answer.confidence for answer in guessed) < MIN_CONFIDENCE


def test_one_threshold_serves_the_bundled_networks_and_an_old_model_keeps_its_own():
    assert kvmemnet.load().min_confidence == kvmemnet.load("stories").min_confidence == MIN_CONFIDENCE
    old = kvmemnet.load(FIXTURES / "models-1" / "symbolic-triples")
    assert (old.min_confidence, old.model.calibration) == (0.05, Calibration())
