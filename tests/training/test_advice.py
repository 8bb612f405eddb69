import pytest

import kvmemnet
from kvmemnet.training.advice import Result, advice
from tests.tiny import stories


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (Result(500, 0.99, 0.98, 0.9, 500), []),
        (Result(500, 0.99, 1.0, 1.0, 5), ["too small to trust"]),
        (Result(500, 0.99, 0.6, 0.6, 500), ["by heart"]),
        (Result(500, 0.6, 0.6, 0.3, 500), ["--steps 1500"]),
        (Result(500, 0.5, 0.5, 0.49, 500), ["stalled at 50%"]),
        (Result(500, 0.5, None, None, 0), ["too small to trust", "only 50%"]),
    ],
)
def test_advice(result, said):
    messages = list(advice(result))
    assert len(messages) == len(said) and all(words in message for words, message in zip(said, messages))


def test_train_gives_it(tmp_path, caplog):
    kvmemnet.train(stories(20), tmp_path, steps=2, width=16, hops=1)
    assert "too small to trust: with 1 validation" in caplog.text
