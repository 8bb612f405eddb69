import json
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pexpect
import pytest
from click.testing import CliRunner

from kvmemnet import Answer
from kvmemnet.commands import main
from kvmemnet.commands.conversation import Conversation
from kvmemnet.memory.sources import open_memory
from tests.paths import ROOT

CLI = str(ROOT / "cli.py")
UP, HOME = "\x1b[A", "\x01"
READY = "\x1b[?2004h"  # bracketed paste is switched on once for each prompt


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def piped(lines, *args):
    result = CliRunner().invoke(main, ["shell", *args], input="\n".join(lines), catch_exceptions=False)
    assert result.exit_code == 0
    return result


def terminal(*args):
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    return pexpect.spawn(sys.executable, [CLI, *args], env=env, encoding="utf-8", timeout=120)


def enter(shell, keys, reply=""):
    shell.expect_exact(READY)
    shell.send(keys)
    if reply:
        shell.expect_exact(reply)


def status(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def test_piped_output_holds_only_results():
    result = piped(["Ana went to the attic.", "", "Ana went to the shed. Where is Ana?", "/quit", "Where is Bo?"])
    assert result.stdout.startswith("shed") and "Ana went to the shed." in result.stdout
    assert "I don't know" not in result.stdout and result.stderr == ""


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("Who Killed Dr. No? | made by | J. Doe. Jr", "tell"),
        ("List prices are up.", "tell"),
        ("Count Orlok went home.", "tell"),
        ("Name: Ana", "tell"),
        ("list films by Ana", "ask"),
        ("Name a film by Ana.", "ask"),
        ("Please show me Ana's films", "ask"),
        ("tell me where Ana is", "ask"),
    ],
)
def test_a_line_is_told_or_asked_whole(line, call):
    qa = Mock(**{"tell.return_value": [], "ask.return_value": Answer(line, [], 0, [])})
    Conversation(qa).hear(line)
    assert qa.method_calls == [(call, (line,), {})]


def test_errors_do_not_end_it():
    mistakes = ["/nope", "/forget", "/forget 7", "/load missing.txt", "/load -", "/explain", "/clear all"]
    result = piped([*mistakes, "/help"])
    assert result.stderr.count("Error:") == len(mistakes) and "/forget N" in result.stdout


def test_changes_are_saved_to_the_store():
    Path("my house.txt").write_text("Ana went to the attic.")
    piped(['/load "my house.txt"', "Ana went to the shed.", "Bo went home.", "/forget 2"], "--memory", "a.kvm")
    assert open_memory("a.kvm").ids == [1, 3]
    out = piped(["Where is Ana?", "/explain", "/list", "/clear"], "--memory", "a.kvm").stdout
    assert out.startswith("attic") and "Hop 1" in out and "3  Bo went home." in out and "shed" not in out
    assert open_memory("a.kvm").facts == []


def test_editing_history_and_completion_at_a_terminal():
    with terminal("shell", "--memory", "a.kvm") as shell:
        enter(shell, f"went to the attic.{HOME}Ana \r", "Remembered: Ana went to the attic.")
        enter(shell, "Where is Ana?\r", "confidence")
        enter(shell, UP, "Where is Ana?")
        shell.send("\r")
        shell.expect_exact("confidence")
        enter(shell, "Ana went to the shed.\x03")
        enter(shell, "/expl\t", "ain")
        shell.send("\r")
        shell.expect_exact("Hop 1")
        enter(shell, "/clear\r", "[y/N]")
        shell.sendline("n")
        enter(shell, "\x04")
        assert status(shell) == 0
    assert [fact.text for fact in open_memory("a.kvm").facts] == ["Ana went to the attic."]


def test_ctrl_c_in_training_says_how_to_resume():
    record = {"question": "Where is Ana?", "context": ["Ana went to the attic."], "answers": ["attic"]}
    Path("train.jsonl").write_text(f"{json.dumps(record)}\n" * 20)
    with terminal("train", "train.jsonl", "--out", "model", "--steps", "100000", "--threads", "1") as training:
        training.expect(r"\d:\d\d left")
        training.sendintr()
        training.expect_exact("--resume")
        assert status(training) == 130


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_tab_completes_in_bash():
    Path("household.txt").touch()
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PS1": "ready>"}
    with pexpect.spawn("bash", ["--norc"], env=env, encoding="utf-8", timeout=120) as bash:
        bash.expect_exact("ready>")
        bash.sendline('eval "$(_KVMEMNET_COMPLETE=bash_source kvmemnet)"')
        bash.expect_exact("ready>")
        for typed, added in ("kvmemnet ev", "aluate"), ("hous", "ehold.txt"), ("--format st", "ory"):
            bash.send(f"{typed}\t")
            bash.expect_exact(added)
