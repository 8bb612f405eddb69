import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kvmemnet
from examples import own_hops
from kvmemnet import Fact, InputError, Question, QuestionSet
from kvmemnet.answer.confidence import Checked
from kvmemnet.training import start
from kvmemnet.training.start import split
from kvmemnet.training.workers import Worker
from tests.tiny import PEOPLE, PLACES, stories

SMALL = {"hops": 2, "width": 32, "batch": 32, "threads": 1}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    kvmemnet.train(stories(600), out, steps=400, **SMALL)
    return out


def write(path, questions):
    rows = [{"question": q.text, "context": [f.text for f in q.context], "answers": q.answers} for q in questions]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_two_hops_are_learned_from_memory_and_not_from_weights(model):
    test = stories(200, seed=1)
    assert kvmemnet.evaluate(test, model).accuracy >= 0.98
    blank = [q._replace(context=()) for q in test.questions]
    assert kvmemnet.evaluate(QuestionSet("blank", blank), model).abstained == 1
    swapped = [q._replace(context=other.context) for q, other in zip(test.questions, stories(200, seed=2).questions)]
    assert kvmemnet.evaluate(QuestionSet("swapped", swapped), model).accuracy < 0.35


def test_names_never_seen_work_like_any_other(model):
    qa = kvmemnet.load(model)
    qa.tell("Zofia took the quill. Kwame took the drum. Zofia went to the observatory. Kwame went to the cellar.")
    assert qa.ask("Where is the quill?").answers == ["observatory"]
    assert qa.ask("Where is Kwame?").answers == ["cellar"]


@pytest.mark.parametrize("question", ["Where is Bo?", "Where is Zed?", "Where is the kite?", "Who saw Zed?"])
def test_a_model_trained_without_such_questions_declines_a_stranger(model, question):
    qa = kvmemnet.load(model, min_confidence=0)
    qa.tell("Ana took the lamp. Ana went to the shed.")
    assert qa.ask(question).answers == []


def test_a_batch_equals_one_at_a_time(model):
    qa, questions = kvmemnet.load(model), stories(20, seed=3).questions
    long = questions[0]._replace(context=tuple(f for q in stories(50).questions for f in q.context))
    for question, together in zip(questions, list(qa.answer([long, *questions]))[1:]):
        (alone,) = qa.answer([question])
        assert (alone.answers, alone.evidence) == (together.answers, together.evidence)
        assert alone.confidence == pytest.approx(together.confidence, abs=1e-5)


def test_a_new_process_gives_the_same_answers(model, tmp_path):
    data = write(tmp_path / "some.jsonl", stories(20, seed=4).questions)
    kvmemnet.evaluate(data, model, predictions=tmp_path / "here")
    command = [
        sys.executable,
        "-m",
        "kvmemnet",
        "evaluate",
        data,
        "--model",
        model,
        "--predictions",
        tmp_path / "there",
    ]
    subprocess.run(command, check=True, capture_output=True)
    assert (tmp_path / "here").read_text() == (tmp_path / "there").read_text() != ""


def test_every_parameter_gets_a_gradient(model):
    network = kvmemnet.load(model).model.train()
    network.query.records.errors[-1].reset_parameters()  # or the heads that have given up would not walk
    questions = [q._replace(answers=("attic", "shed")) for q in stories(10).questions] + stories(20).questions
    questions += [q._replace(answers=()) for q in stories(10).questions]
    network.loss(network.slots([])(questions).batch(np.arange(40), np.random.default_rng(0))).sum().backward()
    idle = [name for name, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()]
    assert idle == ["query.hops.0.trail.weight"]  # no hop comes before the first


def test_the_same_seed_gives_the_same_model_even_when_interrupted(tmp_path):
    def interrupt(progress):
        if progress.step == 9:
            raise KeyboardInterrupt

    data, seen = stories(100), []
    kvmemnet.train(data, tmp_path / "whole", steps=16, **SMALL)
    kvmemnet.train(data, tmp_path / "other", steps=16, seed=1, **SMALL)
    with pytest.raises(KeyboardInterrupt):
        kvmemnet.train(data, tmp_path / "parts", steps=16, progress=interrupt, **SMALL)
    kvmemnet.load(tmp_path / "parts")
    with pytest.raises(InputError, match="other data"):
        kvmemnet.train(stories(100, seed=1), tmp_path / "parts", resume=True)
    with pytest.raises(InputError, match="width"):
        kvmemnet.train(data, tmp_path / "parts", resume=True, width=64)
    kvmemnet.train(data, tmp_path / "parts", resume=True, progress=seen.append)
    assert seen[0].step == 9
    curves = [json.loads((tmp_path / name / "curves.json").read_text()) for name in ("parts", "whole")]
    assert curves[0] == curves[1]
    assert [point["step"] for point in curves[0]] == list(range(1, 17))
    assert "<svg" in (tmp_path / "parts" / "curves.html").read_text("utf-8")
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole") != weights(tmp_path / "other")


@pytest.mark.parametrize(("last", "kept"), [(0.995, 0.995), (0.9, 1)])
def test_earlier_weights_are_kept_only_if_clearly_better(tmp_path, monkeypatch, last, kept):
    accuracies = iter([1, last])

    def check(_, rows, held_out=True):
        right = round(next(accuracies) * len(rows)) if held_out else len(rows)
        return [Checked(1.0, row < right) for row in range(len(rows))]

    monkeypatch.setattr(Worker, "check", check)
    monkeypatch.setattr(start, "HELD_OUT", 0.5)
    assert kvmemnet.train(stories(2000), tmp_path, steps=2, **SMALL).accuracy == pytest.approx(kept)


def test_fine_tuning_learns_new_words_and_labels(model, tmp_path):
    def holding(count, seed):
        asked = []
        for number, question in enumerate(stories(count, seed).questions):
            person, thing = question.context[0].text.split()[0], question.context[number % 2].text.split()[-1][:-1]
            answer = "nope" if number % 2 else "yep"
            asked.append(question._replace(text=f"Does {person} hold the {thing}?", answers=(answer,)))
        return QuestionSet("new", asked)

    kvmemnet.train([holding(400, 5), stories(200)], tmp_path, start_from=model, steps=200, batch=32, threads=1)
    assert kvmemnet.evaluate(holding(100, 6), tmp_path).accuracy >= 0.95
    assert kvmemnet.evaluate(stories(100, 7), tmp_path).accuracy >= 0.95


def test_supporting_facts_add_to_the_loss(tmp_path):
    data = QuestionSet("told", [q._replace(supporting=(0, 4)) for q in stories(50).questions])
    plain, told = (kvmemnet.train(data, tmp_path / str(on), steps=1, supporting=on, **SMALL) for on in (False, True))
    assert told.loss > plain.loss


def test_training_never_opens_the_test_files(tmp_path):
    write(tmp_path / "tiny_train.jsonl", stories(30).questions)
    (tmp_path / "tiny_test.jsonl").write_bytes(b"\x00\xff not questions")
    assert kvmemnet.train(tmp_path, tmp_path / "model", steps=2, **SMALL).step == 2


def test_held_out_stories_are_not_trained_on():
    questions = [question for question in stories(200).questions for _ in range(3)]
    (kept,), held_out = split([QuestionSet("all", questions)], [])
    assert (len(kept), len(held_out)) == (570, 30)
    assert not {q.context for q in kept} & {q.context for q in held_out}


def test_outputs_never_replace_other_data(model, tmp_path):
    data = write(tmp_path / "mine.jsonl", stories(5).questions)
    before = data.read_bytes()
    for resume in False, True:
        with pytest.raises(InputError, match="empty folder"):
            kvmemnet.train(data, tmp_path, resume=resume)
    with pytest.raises(InputError, match="part of the input"):
        kvmemnet.evaluate(data, model, predictions=data)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_predictions_replace_their_own_file_in_the_data_folder_but_no_test_file(model, tmp_path):
    data = write(tmp_path / "mine_test.jsonl", stories(5).questions)
    for _ in range(2):
        kvmemnet.evaluate(tmp_path, model, predictions=tmp_path / "answers.jsonl")
    assert len((tmp_path / "answers.jsonl").read_text().splitlines()) == 5
    for taken in data, model / "config.json":
        with pytest.raises(InputError, match="part of the input"):
            kvmemnet.evaluate(tmp_path, model, predictions=taken)


def test_a_source_that_the_model_cannot_read_stays_out_of_memory(model, tmp_path):
    (tmp_path / "kb.txt").write_text("Ana|born_in|Lima\nBo|born_in|Oslo\n")
    qa = kvmemnet.load(model)
    with pytest.raises(InputError, match="holds triples"):
        qa.read(tmp_path / "kb.txt")
    assert qa.memory.facts == []


@pytest.mark.parametrize(
    "setting", [{"hops": 0}, {"network": "lstm"}, {"hopz": 2}, {"rate": "fast"}, {"seed": -1}, {"heads": 2}]
)
def test_a_wrong_setting_is_named(tmp_path, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        kvmemnet.train(stories(5), tmp_path, **setting)


def test_a_model_records_the_settings_of_its_config_file(tmp_path):
    (tmp_path / "mine.toml").write_text("hops = 1\nsteps = 1\nwidth = 16\n")
    kvmemnet.train(stories(5), tmp_path / "model", config=tmp_path / "mine.toml", width=24)
    settings = kvmemnet.load(tmp_path / "model").model.settings
    assert (settings.hops, settings.width) == (1, 24)


def test_empty_stories_and_wordless_sentences_are_harmless(tmp_path):
    odd = [Question("Where?", (), ()), Question("?", (Fact("..."),), ("$",)), *stories(1).questions]
    kvmemnet.train(QuestionSet("odd", odd), tmp_path, steps=20, **SMALL | {"batch": 1})
    assert [answer.answers for answer in kvmemnet.load(tmp_path).answer(odd[:2])] == [[], []]


def test_the_example_replaces_the_query_module(tmp_path):
    data = write(tmp_path / "tiny.jsonl", stories(300).questions[::2])
    assert own_hops.main(data, tmp_path / "model", steps=80).accuracy > 0.9
    with pytest.raises(InputError, match="its own query"):
        kvmemnet.load(tmp_path / "model")


@pytest.mark.babi
@pytest.mark.skipif("KVMEMNET_DATA" not in os.environ, reason="needs the bAbI files")
def test_real_tasks_are_learned_together(tmp_path):
    folder = Path(os.environ["KVMEMNET_DATA"], "babi", "en-valid")
    training, test = ([folder / f"qa{task}_{part}.txt" for task in (2, 8, 11, 19)] for part in ("train", "test"))
    kvmemnet.train(training, tmp_path, steps=700)
    assert min(part.accuracy for part in kvmemnet.evaluate(test, tmp_path).sets) >= 0.95


def test_long_plain_text_that_the_questions_share_is_read_as_documents(tmp_path):
    names = [f"{a}{b}".title() for a in "bdfgklmnprst" for b in ("alo", "enu", "ira", "omi", "ude")]
    ships = {f"{name} Star": (f"{name}son Yard", f"Port {name}") for name in names}
    text = [f"{ship} was built by {yard}. It sails from {port}.\n" for ship, (yard, port) in ships.items()]
    (tmp_path / "ships.txt").write_text("".join(text))
    asked = [
        Question(wording.format(ship), answers=(answer,))
        for ship, answers in ships.items()
        for wording, answer in zip(["who built {}", "where does {} sail from"], answers)
    ]
    memory, out = tmp_path / "ships.txt", tmp_path / "model"
    kvmemnet.train(QuestionSet("train", asked[:100]), out, memory=memory, steps=100, threads=1)
    assert kvmemnet.load(out).model.kind == "document"
    assert kvmemnet.evaluate(QuestionSet("test", asked[100:]), out, memory=memory).accuracy == 1
    kvmemnet.train(QuestionSet("more", asked), tmp_path / "tuned", memory=memory, start_from=out, steps=5)
    assert kvmemnet.evaluate(QuestionSet("test", asked[100:]), tmp_path / "tuned", memory=memory).accuracy == 1


def test_a_model_trained_on_short_stories_finds_an_early_fact_in_a_long_one(model):
    qa, others = kvmemnet.load(model), [f"{PEOPLE[1 + n % 4]} went to the {PLACES[n % 5]}." for n in range(500)]
    qa.tell(" ".join(["Ana went to the attic.", *others]))
    assert qa.ask("Where is Ana?").answers == ["attic"]
    qa.tell("Ana went to the shed.")
    assert qa.ask("Where is Ana?").answers == ["shed"]


def test_a_larger_cast_than_training_had_lowers_the_fixed_hops_confidence(model):
    qa, story = kvmemnet.load(model), stories(2).questions[1]
    qa.model.query.records = None  # so no chain answers
    crowd = tuple(Fact(f"Guest{n} took the gift{n}.") for n in range(20))
    usual, crowded = qa.answer([story, story._replace(context=crowd + story.context)])
    assert usual.confidence > 0.9 and crowded.confidence <= 0.5
