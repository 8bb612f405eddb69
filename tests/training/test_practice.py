import re

import pytest

from kvmemnet.errors import InputError
from kvmemnet.system.atomic import SCRATCH
from kvmemnet.training.practice.stories import generate
from kvmemnet.training.practice.stories.skills import SKILLS
from tests.solver import Solver


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("practice")
    generate(out, questions=150, seed=1)
    return out


def disagreements(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        number, text = line.split(" ", 1)
        if number == "1":
            solver, story = Solver(), []
        story.append(line)
        if "\t" not in text:
            solver.hear(text)
            continue
        question, answer, support = text.split("\t")
        assert bool(answer) == bool(support)
        assert all("\t" not in story[int(n) - 1] for n in support.split())
        label = [" ".join(re.findall(r"\w+", part.lower())) for part in answer.split(",") if part]
        found = solver.answer(question)
        if found != label if path.name.startswith("paths") else sorted(found) != sorted(label):
            yield "\n".join([*story, f"the solver says {found}"])


@pytest.mark.parametrize("skill", SKILLS)
def test_an_independent_solver_agrees_with_every_label(folder, skill):
    assert not list(disagreements(folder / f"{skill}_train.txt"))


@pytest.mark.parametrize("skill", SKILLS)
def test_some_questions_have_no_answer(folder, skill):
    labels = re.findall(r"\t(.*)\t", (folder / f"{skill}_train.txt").read_text(encoding="utf-8"))
    assert 150 <= len(labels) < 160
    assert 0.03 < labels.count("") / len(labels) < 0.35


def test_the_seed_decides_the_stories(tmp_path):
    one, same, other = (
        [path.read_bytes() for path in generate(tmp_path / name, 10, seed)]
        for name, seed in (("one", 3), ("same", 3), ("other", 4))
    )
    assert len(one) == 3 * len(SKILLS)
    assert one == same != other


def test_a_folder_that_holds_anything_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        generate(tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        generate(tmp_path / "notes.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_draft_of_a_killed_writer_does_not_fill_a_folder(tmp_path):
    (tmp_path / f"{SCRATCH}old" / "draft").mkdir(parents=True)
    assert sorted(generate(tmp_path, 1)) == sorted(tmp_path.iterdir())


def test_contractions_appear_with_and_without_their_apostrophe(folder):
    text = "".join(path.read_text("utf-8") for path in folder.glob("*_train.txt")).lower()
    assert all(f" {form} " in text for form in ("isn't", "isnt", "is not", "where's", "wheres"))
