"""Faults that users of similar systems report, where no other file covers them."""

import os
import re
import subprocess
import sys
from importlib import import_module

import pytest

import kvmemnet
from kvmemnet.readers import read_questions
from kvmemnet.readers.words import fold, spelling, words
from tests.paths import ROOT


def test_a_long_story_with_questions_in_between_stays_one_story(tmp_path):
    lines = ["Ana took the lamp."]
    for place in "attic", "shed", "porch", "yard", "cellar", "barn", "garden", "kitchen":
        moved = len(lines) + 1
        lines += [f"Ana went to the {place}.", "Bo went to the hall.", f"Where is the lamp?\t{place}\t1 {moved}"]
    (path := tmp_path / "story.txt").write_text("".join(f"{n} {line}\n" for n, line in enumerate(lines, 1)))
    questions = read_questions(path)
    assert [len(question.context) for question in questions] == list(range(3, 18, 2))
    for question in questions:
        cited = [question.context[place].text for place in question.supporting]
        assert cited == [lines[0], f"Ana went to the {question.answers[0]}."]
    assert kvmemnet.evaluate(path, "stories").accuracy == 1


@pytest.mark.parametrize(
    ("text", "first", "last", "spelt"),
    [
        ("to the [/tmp] folder.", 2, 3, "[/tmp] folder"),
        ("to the hall (east).", 2, 3, "hall (east)"),
        ('to the ("blue") room', 2, 3, '("blue") room'),
        ("to the “blue” room", 2, 3, "“blue” room"),
        ("to the (attic).", 2, 2, "attic"),
        ("to the (very big) room", 3, 4, "big room"),
        ("to the hall (east wing)", 2, 3, "hall east"),
        ('a 12" disc and a 7" single', 1, 2, '12" disc'),
        ("to item 1) first", 1, 3, "item 1) first"),
    ],
)
def test_a_phrase_never_holds_half_a_pair_of_brackets(text, first, last, spelt):
    assert spelling(text, first, last) == spelt
    assert fold(spelt).split() == words(text)[first : last + 1]


def test_an_answer_keeps_its_brackets():
    qa = kvmemnet.load("stories")
    qa.tell("Ana went to the [/tmp] folder.")
    assert qa.ask("Where is Ana?").answers == ["[/tmp] folder"]


def test_the_stemmer_needs_no_nltk_data(tmp_path):
    code = "import nltk; nltk.data.path.clear(); from kvmemnet.memory.stems import terms; print(*terms('running'))"
    env = os.environ | {"HOME": str(tmp_path), "NLTK_DATA": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("run\n", "", [])


def test_every_benchmark_that_the_docs_cite_exists_with_its_options():
    pages = "\n".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    cited = re.findall(r"python -m tasks ([a-z][\w-]*)([^`\n]*)", pages)
    assert cited
    for name in {name for name, _ in cited}:
        command = import_module(f"tasks.{name.replace('-', '_')}").main
        options = {option for other, rest in cited if other == name for option in re.findall(r"--[\w-]+", rest)}
        known = {option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)}
        assert options - {"--help"} <= known, name
