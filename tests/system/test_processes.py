"""Training and evaluation on several cores, and under torchrun."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kvmemnet
from kvmemnet import InputError
from kvmemnet.evaluation import marking
from kvmemnet.system import processes
from kvmemnet.training.workers import Worker
from tests.tiny import stories, write

SMALL = {"hops": 2, "width": 32, "batch": 64, "steps": 120}
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks")

# The first attempt loses its second worker. Each command runs just as the console script would run it.
SCRIPT = """
import os, signal
from kvmemnet.system import processes
from kvmemnet.commands import main
from kvmemnet.training.workers import Worker

learn, left = Worker.learn, iter(range(40, -1, -1))
if processes.rank() == 1 and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
    Worker.learn = lambda *given: learn(*given) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
out = "model" if processes.is_first() else "not-on-this-host"
main(["train", "train.jsonl", "--out", out, "--config", "small.toml", "--resume"], standalone_mode=False)
main("evaluate a.jsonl b.jsonl --model model --json --predictions two.jsonl".split(), standalone_mode=False)
assert main(["train", "train.jsonl", "--out", "model"], standalone_mode=False) == 2
"""


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def test_one_process_does_all_the_work():
    assert (processes.is_first(), processes.shared(abs, [-1, 2])) == (True, [1, 2])


def test_torchrun_survives_a_killed_worker_and_equals_one_machine(tmp_path):
    for name, count, seed in ("train", 600, 0), ("a", 30, 1), ("b", 50, 2):
        write(tmp_path / f"{name}.jsonl", stories(count, seed).questions[::2])
    (tmp_path / "small.toml").write_text("".join(f"{name} = {value}\n" for name, value in SMALL.items()))
    (tmp_path / "both.py").write_text(SCRIPT)
    options = "--nproc-per-node 2 --max-restarts 1 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    command = [sys.executable, "-m", "torch.distributed.run", *options.split(), "--local-addr", "127.0.0.1", "both.py"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(Path(kvmemnet.__file__).parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert (done.stderr.count("step 1/120"), done.stderr.count("step 31/120")) == (1, 1)
    assert not (tmp_path / "not-on-this-host").exists()
    saved, report = done.stdout.split("\n", 1)
    assert saved.startswith("Saved the model")

    tests = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    alone = kvmemnet.evaluate(tests, tmp_path / "model", predictions=tmp_path / "one.jsonl")
    assert json.loads(report)["accuracy"] == alone.accuracy >= 0.95
    one, two = ([*map(json.loads, (tmp_path / f"{n}.jsonl").read_text().splitlines())] for n in ("one", "two"))
    assert [(a["answers"], a["confidence"]) for a in one] == [(a["answers"], a["confidence"]) for a in two]

    kvmemnet.train(tmp_path / "train.jsonl", tmp_path / "forks", threads=2, **SMALL)
    assert (tmp_path / "forks" / "curves.json").read_text() == (tmp_path / "model" / "curves.json").read_text()


def test_two_cores_give_the_same_model_after_ctrl_c_or_a_killed_process(tmp_path):
    def interrupt(progress):
        if progress.step == 3:
            for pid in [*set(children()) - set(before), os.getpid()]:
                os.kill(int(pid), signal.SIGINT)

    def kill(progress):
        (member,) = set(children()) - set(before)
        os.kill(int(member), signal.SIGKILL)

    before, data, options = children(), stories(100), SMALL | {"steps": 8, "threads": 2, "resume": True}
    kvmemnet.train(data, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        kvmemnet.train(data, tmp_path / "parts", progress=interrupt, **options)
    with pytest.raises(InputError, match="was killed"):
        kvmemnet.train(data, tmp_path / "parts", progress=kill, **options)
    kvmemnet.train(data, tmp_path / "parts", **options)
    assert children() == before
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "parts")}) == 1


def test_an_error_in_another_process_reaches_the_caller(tmp_path, monkeypatch):
    learn, leader = Worker.learn, os.getpid()
    monkeypatch.setattr(Worker, "learn", lambda *given: learn(*given) if os.getpid() == leader else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        kvmemnet.train(stories(20), tmp_path, threads=2, **SMALL)


def test_evaluation_on_two_cores_equals_that_on_one(tmp_path, monkeypatch):
    monkeypatch.setattr(marking, "BLOCK", 7)
    sets, forks, fork = [stories(20, 1), stories(31, 2)], [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    reports = []
    for cores in 1, 2:
        monkeypatch.setattr(processes, "cores", lambda cores=cores: cores)
        reports.append(kvmemnet.evaluate(sets, "stories", predictions=tmp_path / str(cores)))
    assert (reports[0], (tmp_path / "1").read_text()) == (reports[1], (tmp_path / "2").read_text())
    assert (forks, children()) == ([1], [])
