"""Dialogues in Dialog bAbI's format, from the file to the shell."""

from random import Random

import pytest
from click.testing import CliRunner

import kvmemnet
from kvmemnet import InputError
from kvmemnet.commands import main
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.story.replies import learn_dialogue_lexicon
from kvmemnet.readers import read_questions

TOWNS, NEW_TOWNS = ["leeds", "york", "bath", "hull", "derby"], ["porto", "braga", "faro"]


def dialogues(count, towns, seed=0):
    random, lines = Random(seed), []
    for _ in range(count):
        start, first, end = random.sample(towns, 3)
        turns = ["hello\thello, where are you going?", f"from {start} to {first}\tlet me look"]
        if random.random() < 0.5:
            turns.append(f"make that to {end}\tlet me look")
        else:
            end = first
        train = f"{start}_express_{random.randrange(99)}"
        turns += [f"<SILENCE>\tfind trains {start} {end}", f"{train} leaves soon", f"<SILENCE>\tplease take {train}."]
        lines += [*(f"{number} {turn}" for number, turn in enumerate(turns, 1)), ""]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialogues")
    for name, count, towns in ("trn", 200, TOWNS), ("dev", 20, TOWNS), ("tst", 20, TOWNS), ("tst-OOV", 20, NEW_TOWNS):
        (folder / f"trains-{name}.txt").write_text(dialogues(count, towns, seed=name))
    kvmemnet.train(folder, folder / "model", hops=2, width=32, batch=32, steps=200, threads=1)
    return folder


def test_a_turn_has_the_dialogue_so_far_as_its_context(tmp_path):
    (tmp_path / "a.txt").write_text(
        "1 hi\thello there you\n2 x_1 R_phone 5\n3 <SILENCE>\ttry x_1, it is good\n\n1 yo\t\n"
    )
    first, second = read_questions(tmp_path / "a.txt")
    assert (first.text, first.answers, first.match) == ("hi", ("hello there you",), "reply")
    assert [(fact.text, fact.line) for fact in second.context] == [
        ("hi", 1),
        ("hello there you", 1),
        ("x_1 R_phone 5", 2),
        ("<SILENCE>", 3),
    ]
    assert second.answers == ("try x_1, it is good",)


def test_a_line_with_no_number_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("1 hi\thello there you\n2 bye\tsee you soon\noops\n")
    with pytest.raises(InputError, match=r"a.txt:3"):
        read_questions(tmp_path / "a.txt")


def test_only_words_that_vary_become_blanks(folder):
    lexicon = learn_dialogue_lexicon(read_questions(folder / "trains-trn.txt"), [], Lexicon())
    assert {"".join(piece if piece is not None else "_" for piece in reply) for reply in lexicon.replies} == {
        "hello, where are you going?",
        "let me look",
        "find trains _ _",
        "please take _.",
    }


def test_replies_are_right_about_names_never_seen(folder):
    report = kvmemnet.evaluate(folder, folder / "model")
    assert {part.name: (part.accuracy, part.dialogues) for part in report.sets} == {
        "trains-tst": (1, 1),
        "trains-tst-OOV": (1, 1),
    }


def test_one_wrong_reply_spoils_its_dialogue(folder, tmp_path):
    (tmp_path / "a.txt").write_text(dialogues(4, TOWNS).replace("let me look", "I will not look", 1))
    assert kvmemnet.evaluate(tmp_path / "a.txt", folder / "model").dialogues == 0.75


def test_the_shell_holds_the_conversation(folder, tmp_path):
    (tmp_path / "found.txt").write_text("Oslo_Flyer_7 leaves soon\n")
    typed = f"hello\nfrom Oslo to Bergen\n\n/load {tmp_path / 'found.txt'}\n\n/explain\n"
    said = CliRunner().invoke(main, ["shell", "--model", str(folder / "model")], input=typed).stdout
    replies = [line.partition("  (confidence")[0] for line in said.splitlines() if "(confidence" in line]
    assert replies[:4] == [
        "hello, where are you going?",
        "let me look",
        "find trains Oslo Bergen",
        "please take Oslo_Flyer_7.",
    ]
    assert "Hop 2" in said


def test_only_a_dialogue_model_converses():
    with pytest.raises(InputError, match="trained on dialogues"):
        kvmemnet.load().converse("hello")
