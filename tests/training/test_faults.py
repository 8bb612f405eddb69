import errno
import json
import os
import pickle
import shutil
import signal
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest
import safetensors.torch

import kvmemnet
from kvmemnet import InputError
from kvmemnet.networks.model import Model
from kvmemnet.networks.weights import CHECKPOINT, CONFIG, FORMAT, LEXICON, WEIGHTS, load_tensors, save_tensors
from kvmemnet.training import run
from tests.paths import FIXTURES
from tests.tiny import stories

DATA = stories(20)
TINY = {"hops": 1, "width": 8, "layers": 1, "batch": 2, "threads": 1, "steps": 8}  # every step is checkpointed
MODELS = FIXTURES / "models-1"
posix = pytest.mark.skipif(sys.platform != "linux", reason="forks")


def train(out, **options):
    return kvmemnet.train(DATA, out, **TINY | options)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stop_at(step):
    def report(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return report


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    train(out := tmp_path_factory.mktemp("whole"))
    return out


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "model")


def at_file_calls(action):
    """Calls `action` before each call that may touch a file. This stands between any two steps of a write."""

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in ("open", "write", "fsync", "replace", "mkdir", "unlink", "rmdir"):
            action()

    sys.setprofile(watch)


@posix
def test_a_run_killed_at_100_moments_of_its_writes_ends_as_if_it_never_was(whole, tmp_path):
    calls, random, kills = [], Random(0), 0
    at_file_calls(lambda: calls.append(1))
    train(tmp_path / "counted", steps=1)
    sys.setprofile(None)
    while kills < 100:
        out = tmp_path / str(kills)
        for _ in range(10):
            countdown = iter(range(random.randrange(len(calls)), -1, -1))
            if not (child := os.fork()):
                try:
                    at_file_calls(lambda left=countdown: next(left) or os.kill(os.getpid(), signal.SIGKILL))
                    train(out, resume=True)
                    os._exit(0)
                finally:
                    os._exit(1)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            assert status in (0, -signal.SIGKILL)
            kills += status != 0
            if (out / CONFIG).exists():
                Model.open(out)
                load_tensors(out / CHECKPOINT)
        train(out, resume=True)
        for name in WEIGHTS, CHECKPOINT, "curves.json":
            assert (out / name).read_bytes() == (whole / name).read_bytes()


@pytest.mark.parametrize("room", range(8))
def test_a_full_disk_loses_nothing(whole, tmp_path, monkeypatch, room):
    left, write = iter(range(room, -1, -1)), Path.write_bytes

    def filling(path, data):
        if not next(left, 0):
            write(path, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", filling)
        train(tmp_path)
    train(tmp_path, resume=True)
    assert files(tmp_path) == files(whole)


@posix
def test_a_read_only_model_answers_and_refuses_to_be_trained(whole):
    user = os.geteuid()
    with TemporaryDirectory() as name:
        out = shutil.copytree(whole, Path(name, "model"))
        for path in [*out.iterdir(), out, out.parent]:
            path.chmod(0o555)
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            assert Model.open(out).settings.hops == 1
            for folder in out, out.parent / "new":
                with pytest.raises(PermissionError):
                    train(folder, resume=True)
        finally:
            os.seteuid(user)
        assert files(out) == files(whole)


def test_a_second_run_is_refused_and_leaves_the_first_alone(whole, tmp_path):
    def intrude(progress):
        for resume, message in [(True, "another run"), (False, "empty folder")] * (progress.step == 3):
            with pytest.raises(InputError, match=message):
                train(tmp_path, resume=resume)

    train(tmp_path, progress=intrude)
    assert files(tmp_path) == files(whole)


def test_a_reader_finds_a_whole_model_at_every_moment_of_a_write(tmp_path):
    seen = set()
    at_file_calls(
        lambda: (tmp_path / CONFIG).exists() and seen.add(Model.open(tmp_path).answer.label.bias.sum().item())
    )
    try:
        train(tmp_path, steps=2)
    finally:
        sys.setprofile(None)
    assert len(seen) == 3


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", ".hidden", CONFIG, LEXICON, WEIGHTS, CHECKPOINT, "curves.json"])
def test_a_folder_of_other_data_is_left_as_it_was(tmp_path, name, resume):
    (tmp_path / name).write_text('{"mine": 1}')
    for out in tmp_path, tmp_path / name:
        with pytest.raises(InputError):
            train(out, resume=resume)
    assert files(tmp_path) == {name: b'{"mine": 1}'}


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-4] + b"junk")])
def test_resuming_without_a_sound_checkpoint_keeps_the_model(whole, copy, damage):
    damage(copy / CHECKPOINT)
    with pytest.raises(InputError, match="--from"):
        train(copy, resume=True)
    assert (copy / WEIGHTS).read_bytes() == (whole / WEIGHTS).read_bytes()


def test_a_run_that_diverges_keeps_its_last_sound_model(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, progress=stop_at(2))
    before, loss = files(tmp_path), Model.loss
    monkeypatch.setattr(Model, "loss", lambda *given: loss(*given) * float("nan"))
    with pytest.raises(InputError, match="diverged at step 3"):
        train(tmp_path, resume=True)
    assert files(tmp_path) == before


def test_checkpoints_are_also_written_by_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "SAVE_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, steps=1000, progress=stop_at(2))
    assert load_tensors(tmp_path / CHECKPOINT)["run/step"] == 2


@pytest.mark.parametrize("name", [CONFIG, LEXICON, WEIGHTS])
def test_any_changed_bit_or_cut_is_refused(copy, name):
    data, random = (copy / name).read_bytes(), Random(0)
    for place in [*range(8), *random.sample(range(len(data)), 40)]:
        for changed in data[:place], data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]:
            (copy / name).write_bytes(changed)
            with pytest.raises(InputError, match="damaged|upgrade"):
                Model.open(copy)


def test_other_line_ends_are_no_damage(copy):
    (copy / CONFIG).write_bytes((copy / CONFIG).read_bytes().replace(b"\n", b"\r\n"))
    assert Model.open(copy).settings.width == 8


def test_weights_without_a_checksum_are_refused(copy):
    (copy / WEIGHTS).write_bytes(safetensors.torch.save(load_tensors(copy / WEIGHTS)))
    with pytest.raises(InputError, match="altered"):
        Model.open(copy)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (CONFIG, {"format": FORMAT + 1}, "upgrade"),
        (CONFIG, {"kind": "poem"}, "damaged"),
        (CONFIG, {"custom": ["os.system"]}, "its own"),
        (CONFIG, {"settings": {"width": 10**9}}, "damaged.*width"),
        (CONFIG, {"settings": {"hops": 10**9}}, "damaged.*hops"),
        (CONFIG, {"settings": {"width": 4096, "hops": 64}}, "sizes"),
        (CONFIG, {"settings": {"width": 2048, "hops": 1, "layers": 64}}, "sizes"),
        (LEXICON, {"longest": 10**12}, "sizes"),
        (LEXICON, {"labels": [1]}, "damaged"),
    ],
)
def test_absurd_or_newer_contents_are_refused_even_with_a_right_checksum(copy, name, change, message):
    weights = load_tensors(copy / WEIGHTS)
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_bytes()) | change))
    save_tensors(weights, copy / WEIGHTS)
    with pytest.raises(InputError, match=message):
        Model.open(copy)


@pytest.mark.parametrize("name", [CONFIG, LEXICON, WEIGHTS, CHECKPOINT])
def test_loading_never_runs_code(copy, tmp_path, name):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (copy / name).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError):
        train(copy, resume=True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("network", ["symbolic", "paper"])
@pytest.mark.parametrize("kind", ["story", "triples", "document"])
def test_a_model_of_format_1_gives_its_recorded_answers(network, kind):
    recorded = json.loads((MODELS / "answers.json").read_bytes())[f"{network}-{kind}"]
    qa = kvmemnet.load(MODELS / f"{network}-{kind}", MODELS / f"{kind}.txt", kind, min_confidence=0)
    for question, answers, confidence in recorded:
        found = qa.ask(question)
        assert (found.answers, found.confidence) == (answers, pytest.approx(confidence, abs=1e-3))


@pytest.mark.parametrize("name", ["chains", "dialogue"])
def test_a_model_of_format_2_gives_its_recorded_answers(name):
    folder = FIXTURES / "models-2"
    qa = kvmemnet.load(folder / name, folder / f"{name}.txt", "story", min_confidence=0)
    for question, answers, confidence in json.loads((folder / "answers.json").read_bytes())[name]:
        found = qa.ask(question)
        assert (found.answers, found.confidence) == (answers, pytest.approx(confidence, abs=1e-3))
