import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from kvmemnet.commands import main
from kvmemnet.commands.display import show_answer
from kvmemnet.commands.progress import training_progress
from kvmemnet.commands.reference import contexts, reference
from kvmemnet.records import Answer, Fact, Progress, Read
from tests.paths import ROOT

HOUSE = ["Ana took the lamp.", "Ana went to the attic."]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("house.txt").write_text("\n".join(HOUSE))


def run(*args, status=0):
    result = CliRunner().invoke(main, args, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def pipe(text, *args):
    command = [sys.executable, ROOT / "cli.py", *args]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True)


def questions(*labels):
    records = [{"question": "Where is Ana?", "context": HOUSE} | label for label in labels]
    Path("questions.jsonl").write_text("\n".join(map(json.dumps, records)))
    return "questions.jsonl"


def imported(*args):
    command = [sys.executable, "-X", "importtime", ROOT / "cli.py", *args]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_nothing_slow():
    assert not imported("--help") & {"torch", "datasets", "nltk", "numpy", "rich", "prompt_toolkit", "jinja2"}


@pytest.mark.parametrize(
    "args", ["memory add a.kvm house.txt", "memory show house.txt", "generate --out practice --questions 5"]
)
def test_commands_without_a_network_do_not_import_torch(args):
    assert "torch" not in imported(*args.split())


def test_every_help_has_an_example():
    assert all("Example:" in context.get_help() for context in contexts())


def test_the_reference_is_up_to_date():
    stale = "run: python -m kvmemnet.commands.reference > docs/commands.md"
    assert (ROOT / "docs/commands.md").read_text() == reference() + "\n", stale


def test_version():
    assert run("--version").stdout.startswith("kvmemnet 0.")


@pytest.mark.parametrize(
    "args",
    [
        "memory add a.kvm missing\x1b[2J.txt",
        "memory add house.txt house.txt",
        "memory add no/folder/a.kvm house.txt",
        "memory forget missing.kvm --id 1",
        "memory show missing.kvm --json",
        "ask Where? --model missing",
        "evaluate missing.jsonl",
        "generate --out .",
        "shell --memory a.kvm --memory missing.txt",
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(args):
    result = run(*args.split(), status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and "\x1b" not in result.stderr
    assert [path.name for path in Path().iterdir()] == ["house.txt"]


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, ROOT / "cli.py", "memory", "add", "a.kvm", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(HOUSE[0].encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_users_text_stays_text(capsys):
    odd, shown = "[Ana Ruiz] [/tmp] :smile: \x1b[2J\u202e", r"[Ana Ruiz] [/tmp] :smile: \x1b[2J\u202e"
    run("memory", "add", "a.kvm", "house.txt")
    show_answer(Answer("Who?", [odd], 1, [Fact(odd, odd, 1)], [[Read(odd, odd, 0.5)]]))
    logging.getLogger("kvmemnet").warning("Skipped %s", odd)
    out, err = capsys.readouterr()
    assert out.count(shown) == 5 and out.count("█") == 10 and err == f"Skipped {shown}\n"


def test_memory_add_show_and_forget():
    def shown():
        return {slot["text"]: slot["id"] for slot in json.loads(run("memory", "show", "a.kvm", "--json").stdout)}

    pipe("Bo went home.", "memory", "add", "a.kvm", "house.txt", "-")
    assert list(shown()) == [*HOUSE, "Bo went home."]
    assert "house.txt:2" in run("memory", "show", "a.kvm").stdout
    run("memory", "forget", "a.kvm", status=2)
    run("memory", "forget", "a.kvm", "--id", str(shown()["Bo went home."]))
    assert run("memory", "forget", "a.kvm", "--source", "house.txt").stdout == "Forgot 2 facts.\n"
    assert shown() == {}


def test_ask_cites_its_facts():
    out = run("ask", "Where is the lamp?", "--memory", "house.txt", "--explain").stdout
    assert out.startswith("attic") and "Ana went to the attic.  (house.txt:2)" in out and "Hop 1" in out


def test_ask_prints_json():
    answer = json.loads(pipe(HOUSE[1], "ask", "Where is Ana?", "--memory", "-", "--json").stdout)
    assert answer["answers"] == ["attic"] and answer["evidence"][0]["text"] == HOUSE[1]


def test_an_ascii_locale_asks_and_answers_in_other_letters():
    Path("house.txt").write_text("Zoë went to the café.", "utf-8")
    command = [sys.executable, ROOT / "cli.py", "ask", "Where is Zoë?", "--memory", "house.txt", "--explain"]
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert subprocess.run(command, env=env, capture_output=True, check=True).stdout.startswith(rb"caf\xe9")


def test_not_knowing_is_success():
    assert run("ask", "Where is Mary?").stdout.startswith("I don't know")


def test_evaluate_scores_and_gates():
    data = questions({"answers": ["attic"]}, {"answers": ["shed"]})
    assert run("evaluate", data, "--min-accuracy", "0.5").stdout.splitlines()[2].split()[:3] == ["Total", "2", "50.0%"]
    assert json.loads(run("evaluate", data, "--json", "--min-accuracy", "0.6", status=1).stdout)["accuracy"] == 0.5


def test_unlabelled_questions_get_predictions_and_pass_no_gate():
    run("evaluate", questions({}), "--predictions", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["answers"] == ["attic"]
    run("evaluate", questions({}), "--min-accuracy", "0", status=2)


def test_train_saves_a_model_that_ask_opens():
    result = run("train", questions(*[{"answers": ["attic"]}] * 20), "--out", "model", "--steps", "3")
    assert "loss" in result.stderr and result.stdout.startswith("Saved")
    run("ask", "Where is Ana?", "--model", "model", "--memory", "house.txt")


def test_progress_in_a_log_is_sparse(capsys):
    with training_progress() as show:
        for step in range(1, 1001):
            show(Progress(step, 1000, 0.25, 0.5))
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 11
    assert err.endswith("step 1000/1000  loss 0.250  validation 50.0%  0:00 left\n")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ev", ["plain,evaluate"]),
        ("ask Where? --ht", ["plain,--html"]),
        ("ask Where? --memory ho", ["file,ho"]),
        ("memory add a.kvm ho", ["file,ho"]),
        ("generate --out pr", ["file,pr"]),
        ("evaluate data --format d", ["plain,document"]),
        ("train data --network p", ["plain,paper"]),
        ("memory show a.kvm --slots sel", ["plain,selection"]),
        ("download wikiq", ["plain,wikiqa"]),
        ("ask Wh", []),
    ],
)
def test_completion(typed, offered):
    env = {"COMP_WORDS": f"kvmemnet {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert CliRunner().invoke(main, env=env | {"_KVMEMNET_COMPLETE": "bash_complete"}).stdout.split() == offered


def test_all_text_parameters_but_the_question_complete():
    texts = [(c, p) for c in contexts() for p in c.command.params if p.type.name == "text"]
    assert {p.name for context, p in texts if not p.shell_complete(context, "")} == {"question"}


def test_a_pdf_is_cited_by_page(capsys):
    show_answer(Answer("When?", ["May"], 1, [Fact("It is due in May.", "bill.PDF", 3, title="bill")]))
    assert "(bill.PDF, page 3)" in capsys.readouterr().out


def test_ask_draws_its_hops_without_printing_them():
    Path("hops.html").write_text("old")
    out = run("ask", "Where is the lamp?", "--memory", "house.txt", "--json", "--html", "hops.html").stdout
    assert "hops" not in json.loads(out)
    assert all(text in Path("hops.html").read_text() for text in [*HOUSE, "Hop 1", "house.txt:2"])


@pytest.mark.parametrize("taken", ["house.txt", "./notes/../house.txt", "notes/bo.txt", "a.kvm", "soft", "hard", "far"])
def test_a_result_never_replaces_an_input(taken):
    Path("notes").mkdir()
    for name in "notes/bo.txt", "far":
        Path(name).write_text("Bo went home.")
    Path("notes/near.txt").symlink_to("../far")
    Path("soft").symlink_to("house.txt")
    Path("hard").hardlink_to("house.txt")
    run("memory", "add", "a.kvm", "house.txt")
    data, before = questions({}), Path(taken).read_bytes()
    memory = ["--memory", "house.txt", "--memory", "notes", "--memory", "a.kvm"]
    for args in ["ask", "Where?", "--html"], ["evaluate", data, "--html"], ["evaluate", data, "--predictions"]:
        assert "part of the input" in run(*args, taken, *memory, status=2).stderr
    assert Path(taken).read_bytes() == before


def test_a_result_never_replaces_standard_input():
    with Path("house.txt").open() as file:
        command = [sys.executable, ROOT / "cli.py", "ask", "Where?", "--memory", "-", "--html", "house.txt"]
        assert b"part of the input" in subprocess.run(command, stdin=file, capture_output=True).stderr


def test_results_are_checked_first_and_kept_on_failure():
    Path("old.html").write_text("old")
    data = questions({})
    assert "share a file" in run("evaluate", data, "--html", "out", "--predictions", "./out", status=2).stderr
    assert "directory" in run("evaluate", data, "--html", ".", "--model", "missing", status=2).stderr
    run("evaluate", data, "--html", "old.html", "--predictions", "new.jsonl", "--model", "missing", status=2)
    assert Path("old.html").read_text() == "old" and len(list(Path().iterdir())) == 3


def test_evaluate_explains_its_misses():
    data = questions({"answers": ["attic"]}, {"answers": ["shed"]})
    out = run("evaluate", data, "--predictions", "out.jsonl", "--html", "out.html").stdout
    assert "Misses: 1 absent, 0 not retrieved" in out and "Coverage" in out
    right, wrong = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert "miss" not in right and (wrong["miss"], wrong["expected"]) == ("absent", ["shed"])
    assert "shed" in Path("out.html").read_text()


def test_two_processes_give_the_report_and_files_of_one():
    Path("data").mkdir()
    for name, labels in ("a", ["attic", "lamp"]), ("b", ["shed"]), ("c", ["attic"]):
        Path(questions(*({"answers": [label]} for label in labels))).rename(f"data/{name}_test.jsonl")
    args = ["evaluate", "data", "--json", "--predictions", "out.jsonl", "--html", "out.html"]
    one = [run(*args).stdout, Path("out.jsonl").read_text(), Path("out.html").read_text()]
    for name in "out.jsonl", "out.html":
        Path(name).unlink()
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    two = subprocess.run([*torchrun, "-m", "kvmemnet", *args], env=env, capture_output=True, text=True, check=True)
    assert json.loads(two.stdout)["questions"] == 4
    assert [two.stdout, Path("out.jsonl").read_text(), Path("out.html").read_text()] == one


@pytest.mark.parametrize("option", ["--min-accuracy", "--min-confidence"])
def test_a_share_must_be_a_number(option):
    assert "from 0 to 1" in run("evaluate", questions({"answers": ["attic"]}), option, "nan", status=2).stderr


@pytest.mark.parametrize("memory", ["house.txt", "examples/films.csv", "examples/handbook"])
def test_a_byte_that_is_not_utf_8_in_a_question_is_named(memory):
    source = memory if Path(memory).exists() else str(ROOT / memory)
    assert "not UTF-8" in run("ask", "Where is Ren\udce9?", "--memory", source, status=2).stderr


def test_every_command_that_reads_takes_an_encoding():
    Path("dom.txt").write_text("Ana went to the łaźnia.", "iso8859_2")
    record = {"question": "Where is Ana?", "answers": ["łaźnia"]}
    Path("q.jsonl").write_text(json.dumps(record, ensure_ascii=False), "iso8859_2")
    given = "--encoding", "iso8859_2"
    run("memory", "add", "a.kvm", "dom.txt", *given)
    assert "łaźnia" in run("memory", "show", "a.kvm").stdout
    assert "łaźnia" in run("memory", "show", "dom.txt", *given).stdout
    assert run("ask", "Where is Ana?", "--memory", "dom.txt", *given).stdout.startswith("łaźnia")
    run("evaluate", "q.jsonl", "--memory", "dom.txt", "--min-accuracy", "1", *given)
    shell = CliRunner().invoke(main, ["shell", "--device", "cpu", *given], input="/load dom.txt\nWhere is Ana?\n")
    assert "łaźnia  (confidence" in shell.stdout


@pytest.mark.parametrize("page", ["hops.html", "hops.txt", "hops.md"])
def test_results_written_into_a_memory_folder_do_not_become_memory(page):
    Path("notes").mkdir()
    Path("house.txt").rename("notes/house.txt")
    for _ in range(2):
        asked = run("ask", "Where is the lamp?", "--memory", "notes", "--html", f"notes/{page}")
        assert asked.stdout.startswith("attic") and "draft" not in asked.stderr
        run("evaluate", questions({}), "--memory", "notes", "--predictions", "notes/answers.jsonl")
    assert [slot["text"] for slot in json.loads(run("memory", "show", "notes", "--json").stdout)] == HOUSE
