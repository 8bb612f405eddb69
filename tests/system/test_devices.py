import json
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._pytree import tree_leaves

import kvmemnet
from kvmemnet import InputError, Question, QuestionSet
from kvmemnet.memory.sources import open_memory
from kvmemnet.query.story.sparse import Rows
from kvmemnet.system import devices
from tests.paths import FIXTURES

MODELS = FIXTURES / "models-1"
RECORDED = json.loads((MODELS / "answers.json").read_bytes())
MIXED = "_pack_padded_sequence", "_pad_packed_sequence", "gru"  # these take host tensors too


@pytest.fixture(autouse=True)
def back_to_auto():
    yield
    devices.choose("auto")


class Pretend(TorchFunctionMode):
    """Marks the tensors that would be on a GPU, and fails where a GPU would."""

    making = False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        given = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        away, host = any(hasattr(t, "away") for t in given), any(t.ndim and not hasattr(t, "away") for t in given)
        indexing = name in ("__getitem__", "__setitem__") and hasattr(args[0], "away")
        assert not (away and host) or indexing or name in MIXED, f"{name} mixes devices"
        assert not (away and name in ("numpy", "__array__")) or kwargs.get("force"), "numpy reads a GPU's tensor"
        result = function(*args, **kwargs)
        if name == "cpu":
            return result.clone()
        if name == "to" and isinstance(args[-1], torch.device):
            return mark(result.clone())
        if away or self.making and function in _device_constructors():
            mark(result[0] if name == "_pack_padded_sequence" else result)
        return result

    @contextmanager
    def making_on(self, place):
        self.making = True
        yield
        self.making = False


def mark(tensors):
    for tensor in tree_leaves(tensors):
        if isinstance(tensor, torch.Tensor):
            tensor.away = True
    return tensors


def opened(design, **options):
    memory, kind = MODELS / f"{design.split('-')[1]}.txt", design.split("-")[1]
    questions = [Question(text, answers=tuple(answers)) for text, answers, _ in RECORDED[design]]
    return kvmemnet.load(MODELS / design, memory, kind, **options).model, open_memory(memory, kind).facts, questions


@pytest.mark.parametrize("design", RECORDED)
def test_no_tensor_of_a_network_is_left_on_the_host(design, monkeypatch):
    (model, facts, questions), mode = opened(design), Pretend()
    mark([*model.parameters(), *model.buffers()])
    monkeypatch.setattr(devices, "moved", lambda batch, _: mark(batch))
    monkeypatch.setattr(devices, "making_on", mode.making_on)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    examples = model.slots(facts)(questions)
    with mode:
        guesses = list(model.guesses(examples))
        assert all(guess.trace().evidence for guess in guesses)
        loss = model.train().loss(examples.batch(np.arange(len(questions)), np.random.default_rng(0)))
    loss.sum().backward()
    assert loss.away and [tuple(guess.answers) for guess in guesses] == [q.answers for q in questions]


def test_a_batch_moves_whole():
    model, facts, questions = opened("symbolic-story")
    batch = devices.moved(model.slots(facts)(questions).batch(np.arange(2)), torch.device("meta"))
    assert {leaf.device.type for leaf in tree_leaves(batch) if isinstance(leaf, torch.Tensor)} == {"meta"}


def test_a_gpu_gets_the_same_sparse_gradient(monkeypatch):
    matrix = Rows(torch.tensor([0, 2, 2, 1]), torch.tensor([0, 3, 3, 4]), torch.ones(4))
    rows, columns = torch.arange(18.0).view(2, 3, 3)
    expected = matrix.slopes(rows, columns)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    assert matrix.slopes(rows, columns).tolist() == expected.tolist() == [32, 50, 50, 275]


def test_auto_takes_a_gpu_for_heavy_work_only(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert (str(devices.device()), str(devices.device(heavy=True))) == ("cpu", "cuda:1")
    assert kvmemnet.load("stories").model.device.type == "cpu"
    devices.choose("cpu")
    assert devices.device(heavy=True).type == "cpu"


@pytest.mark.parametrize(("name", "message"), [("cuda", "no cuda device"), ("mps", "no mps device"), ("tpu", "one of")])
def test_a_missing_device_is_refused(monkeypatch, name, message):
    for backend in torch.cuda, torch.mps:
        monkeypatch.setattr(backend, "is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        kvmemnet.load(device=name)


@pytest.mark.parametrize("design", RECORDED)
@pytest.mark.parametrize("gpu", ["cuda", "mps"])
def test_a_gpu_agrees_with_the_cpu_and_trains_a_model_for_it(design, gpu, tmp_path):
    if not getattr(torch, gpu).is_available():
        pytest.skip(f"needs {gpu}")
    (model, facts, questions), kind = opened(design, device=gpu), design.split("-")[1]
    assert model.device.type == gpu
    found = [guess.confidence for guess in model.guesses(model.slots(facts)(questions))]
    assert found == pytest.approx([confidence for *_, confidence in RECORDED[design]], abs=1e-2)
    data, memory = QuestionSet("few", questions), MODELS / f"{kind}.txt"
    kvmemnet.train(data, tmp_path, memory, kind, start_from=MODELS / design, steps=3, device=gpu)
    assert kvmemnet.evaluate(data, tmp_path, memory, kind, device="cpu").accuracy == 1


def test_auto_never_takes_mps(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert devices.device(heavy=True).type == "cpu"
    devices.choose("mps")
    assert devices.device().type == "mps"
