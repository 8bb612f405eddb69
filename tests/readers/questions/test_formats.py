import json
import subprocess
import sys
from unittest.mock import Mock

import pytest

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.readers import read_questions, training_sets

STORY = "1 Ana went to the attic.\n2 Where is Ana? \tattic\t1\n3 Bo left.\n4 Where is Bo?\tdining room\t3 1\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="questions.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Writes splits as Parquet into a folder, which `datasets` loads as it would a Hub repository."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")

    def hub(**splits):
        for split, rows in splits.items():
            datasets.Dataset.from_list(rows).to_parquet(tmp_path / "set" / f"{split}.parquet")
        return tmp_path / "set"

    return hub


@pytest.mark.parametrize("gap", ["\t", " ", "    "])
def test_babi_supporting_numbers_count_question_lines(write, gap):
    first, second = read_questions(write(STORY.replace("\t", gap)))
    assert (first.text, first.answers, first.supporting) == ("Where is Ana?", ("attic",), (0,))
    assert (second.answers, second.supporting, second.line) == (("dining room",), (1, 0), 4)
    assert [fact.line for fact in second.context] == [1, 3]
    assert first.context[0] is second.context[0]


def test_only_number_one_starts_a_story(write):
    long = "".join(f"{n} Ana moved.\n" for n in range(1, 22)) + "22 Where is Ana?\tx\t10\n"
    assert [len(question.context) for question in read_questions(write(long + STORY))] == [21, 1, 2]


@pytest.mark.parametrize(
    ("field", "answers", "match"),
    [
        ("", None, "set"),
        ("\t\t", (), "set"),
        ("\tmilk,lamp\t1", ("milk", "lamp"), "set"),
        ("\tPortland, Maine", ("Portland, Maine",), "set"),
        ("\t1,000", ("1,000",), "set"),
        ("\tn,e", ("n", "e"), "sequence"),
        ("\tmilk,milk", ("milk", "milk"), "sequence"),
    ],
)
def test_babi_answers(write, field, answers, match):
    (question,) = read_questions(write(f"1 Ana took the milk and the lamp.\n2 What now?{field}\n"))
    assert (question.answers, question.match) == (answers, match)


def test_json_lines(write):
    rows = [
        {"question": "Where is Ana?", "context": ["Bo left.", "Ana hid."], "answers": ["a,b"], "match": "any"},
        {"question": "Who?", "context": "Dr. Bo left. Ana hid.", "answers": []},
        {"question": "Why?"},
    ]
    text = "\n".join(map(json.dumps, rows)) + '\n\n{"question": "How much?", "answers": [1.10]}'
    listed, prose, bare, number = read_questions(write(text))
    assert (listed.context[1].line, listed.answers, listed.match) == (2, ("a,b",), "any")
    assert ([fact.text for fact in prose.context], prose.answers) == (["Dr. Bo left.", "Ana hid."], ())
    assert (bare.context, bare.answers) == (None, None)
    assert (number.answers, number.line) == (("1.10",), 5)


def test_squad_json(write):
    asked = {"question": "Who?", "answers": [{"text": "Bo"}, {"text": "Bo"}]}
    squad = {"data": [{"title": "T", "paragraphs": [{"context": "Bo left.", "qas": [asked]}]}]}
    (question,) = read_questions(write(json.dumps(squad, indent=1)))
    assert (question.answers, question.match, question.context[0].title) == (("Bo",), "any", "T")


def test_parlai_context_lasts_an_episode(write):
    text = (
        "text:Ana hid.\\nWhere is Ana?\tlabels:attic\n"
        "text:Bo left.\\nWhere is Bo?\tlabels:out|away\tepisode_done:True\n"
        "text:Cy ran.\\nWhere is Cy?\tlabels:home\n"
    )
    questions = read_questions(write(text))
    assert [len(question.context) for question in questions] == [1, 2, 1]
    assert (questions[1].text, questions[1].answers, questions[1].match) == ("Where is Bo?", ("out", "away"), "any")


@pytest.mark.parametrize(
    ("story", "label", "answers", "match"),
    [
        ("Ana took the key. Ana got the map.", "key map", ("key", "map"), "set"),
        ("The den is north of the hall.", "n e", ("n", "e"), "sequence"),
        ("Ana went to the dining room. Bo left the room.", "dining room", ("dining room",), "set"),
        ("The car is red.", "red car", ("red car",), "set"),
        ("Ana left.", "no one", ("no one",), "set"),
    ],
)
def test_parlai_joins_a_list_with_spaces(write, story, label, answers, match):
    (question,) = read_questions(write(f"text:{story}\\nWhat now?\tlabels:{label}\n"))
    assert (question.answers, question.match) == (answers, match)


@pytest.mark.parametrize("as_columns", [False, True])
def test_babi_stories_as_the_hub_has_them(write, as_columns):
    names = "id", "type", "text", "supporting_ids", "answer"
    items = [
        ("1", 0, "Bo took the key.", [], ""),
        ("2", 1, "Who has the key?", ["1"], "Bo"),
        ("3", 0, "Bo took the map.", [], ""),
        ("4", 1, "What has Bo?", ["3", "1"], "key,map"),
    ]
    story = dict(zip(names, zip(*items))) if as_columns else [dict(zip(names, item)) for item in items]
    first, second = read_questions(write(json.dumps({"story": story})))
    assert (len(first.context), first.answers) == (1, ("Bo",))
    assert (second.context[1].text, second.answers, second.supporting) == ("Bo took the map.", ("key", "map"), (1, 0))


@pytest.mark.parametrize("on_hub", [False, True])
def test_hotpot_qa(write, hub, on_hub):
    context = [["Otter", ["Otters swim.", " They eat fish."]], ["Fish", ["Fish have fins,gills."]]]
    row = {"question": "What has it?", "answer": "fins,gills", "context": context, "supporting_facts": [["Fish", 0]]}
    if on_hub:
        row["context"] = dict(zip(["title", "sentences"], zip(*context)))
        row["supporting_facts"] = {"title": ["Fish"], "sent_id": [0]}
    (question,) = read_questions(f"hf:{hub(test=[row])}" if on_hub else write(json.dumps([row])))
    assert (question.answers, question.supporting) == (("fins,gills",), (2,))
    assert [(fact.title, fact.text) for fact in question.context[1:]] == [
        ("Otter", "They eat fish."),
        ("Fish", "Fish have fins,gills."),
    ]


def test_metaqa(write):
    (question,) = read_questions(write("[Ana Ruiz] directed what\tUp|Road, Movie\n"))
    assert question[:3] == ("[Ana Ruiz] directed what", None, ("Up", "Road, Movie"))


def test_wikimovies_titles_keep_their_commas(write):
    write("Up\nRoad\nRoad, Movie\n", "entities.txt")
    (question,) = read_questions(write("1 what did Ana direct?\tUp, Road, Movie, Road\t\n"))
    assert question[:3] == ("what did Ana direct?", None, ("Up", "Road, Movie", "Road"))


@pytest.mark.parametrize("headed", [False, True])
def test_wikiqa(write, headed):
    rows = [("who", '"No.', 0), ("who", "Bo did.", 1), ("why", "No.", 0)]
    header = "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel\n"
    layout = "Q\t{}\tD\tTitle\tS\t{}\t{}\n" if headed else "{}\t{}\t{}\n"
    who, why = read_questions(write(header * headed + "".join(layout.format(*row) for row in rows)))
    assert (who.answers, who.match, who.supporting, why.answers) == (("Bo did.",), "any", (1,), ())
    assert [fact.kind for fact in who.context] == ["document"] * 2


def test_hub_babi_gives_a_set_for_each_task(hub):
    row = {"passage": "Ana hid.\nBo left.\n", "question": "How?"}
    rows = [row | {"answer": "n,n", "task": 10}, row | {"answer": "attic", "task": 2}]
    source = f"hf:{hub(train=rows, validation=rows[:1], test=rows[1:])}"
    training, validation = training_sets([source])
    assert [(s.name, s.questions[0].match) for s in training] == [("set/train/2", "set"), ("set/train/10", "sequence")]
    assert [s.name for s in validation + readers.test_sets([source])] == ["set/validation/10", "set/test/2"]


@pytest.mark.parametrize(
    "row",
    [
        {"input": "Ana hid. Bo left.", "question": "Who?", "target": "Bo"},
        {"title": "T", "context": "Ana hid. Bo left.", "question": "Who?", "answers": {"text": ["Bo"]}},
    ],
)
def test_parquet(hub, row):
    (question,) = read_questions(hub(test=[row]) / "test.parquet")
    assert (len(question.context), question.answers) == (2, ("Bo",))


def test_babilong_has_a_config_for_each_length_and_a_split_for_each_task(hub, write):
    row = {"input": '"Come in!" Ana went to the attic. It was\nlate.', "question": "Where is Ana? ", "target": "attic"}
    for length in "0k", "1k":
        write(json.dumps([row] * (1 + int(length[0]))), f"set/{length}.json")
    configs = [{"config_name": k, "data_files": [{"split": "qa1", "path": f"{k}.json"}]} for k in ("0k", "1k")]
    card = write(f"---\nconfigs: {json.dumps(configs)}\n---\n", "set/README.md")
    ((name, questions),) = readers.test_sets([f"hf:{card.parent}:1k"])
    assert (name, len(questions), questions[0].answers) == ("set:1k/qa1", 2, ("attic",))
    assert [fact.text for fact in questions[0].context] == ['"Come in!"', "Ana went to the attic.", "It was late."]


@pytest.mark.parametrize(("config", "problem"), [("", "several configurations"), (":c", "no configuration c")])
def test_a_missing_configuration_is_asked_for_in_our_syntax(hub, write, config, problem):
    write('{"question": "Who?"}', "set/rows.json")
    configs = [{"config_name": name, "data_files": "rows.json"} for name in "ab"]
    card = write(f"---\nconfigs: {json.dumps(configs)}\n---\n", "set/README.md")
    with pytest.raises(InputError, match=f"{problem}; name one, as in hf:.*set:a. There are a, b$"):
        read_questions(f"hf:{card.parent}{config}")


def test_a_loading_script_is_refused(hub, write):
    script = write("raise SystemExit", "set/set.py")
    with pytest.raises(InputError, match="loading script, which is never run"):
        read_questions(f"hf:{script.parent}")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ConnectionError("Couldn't reach 'a/b' on the Hub (OfflineModeIsEnabled)"), "unset HF_HUB_OFFLINE"),
        (ConnectionError("Couldn't reach 'a/b' on the Hub (ConnectError)"), "check the connection"),
        (FileNotFoundError("Dataset 'a/b' doesn't exist on the Hub or cannot be accessed."), "write hf:OWNER/NAME"),
        (FileNotFoundError("Dataset 'a/b' is a gated dataset on the Hub."), "ask for access"),
    ],
)
def test_hub_errors_give_a_remedy(monkeypatch, error, message):
    monkeypatch.setattr("datasets.get_dataset_split_names", Mock(side_effect=error))
    with pytest.raises(InputError, match=message):
        read_questions("hf:a/b")


def test_a_folder_is_split_by_name_and_training_opens_no_test_file(write, tmp_path):
    for name in ["qa10_train.txt", "qa2_train.txt", "more/qa2-dev.txt"]:
        write(STORY, name)
    for name in ["qa2_test.txt", "kb.txt", "LICENSE", "constraints.txt", "train.py"]:
        write(b"\0\xff", name)
    training, validation = training_sets([tmp_path])
    assert [s.name for s in training + validation] == ["qa2_train", "qa10_train", "more/qa2-dev"]
    with pytest.raises(InputError, match="qa2_test.txt"):
        readers.test_sets([tmp_path])
    with pytest.raises(InputError, match='"train" in its name'):
        training_sets([tmp_path / "more"])


def test_files_named_outright_are_used_and_get_distinct_names(write):
    training, validation = training_sets([write(STORY, "a/test.txt"), write(STORY, "b/test.txt")])
    assert ([s.name for s in training], validation) == (["a/test.txt", "b/test.txt"], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STORY + "Bo left.\n", ":5: a bAbI line"),
        (STORY + "5 Who?\tBo\t2\n", ":5: supporting fact"),
        ("1 Ana hid.\n", "no questions"),
        ("Ana hid.\n", "no known format"),
        ("1 who?\tBo\nwhy?\tNo\n1 when?\tNow\n", ":2: expected 1, a question"),
        ("who\tBo\nwhy\n", ":2: expected a question"),
        ('{"question": "Who?"}\n{"question": \n', ":2: is not valid JSON"),
        ('{"question": "\\ud800"}', ":1: is not valid JSON"),
        ('{"query": "Who?"}', ':1: "question"'),
        ('{"question": "Who?", "answers": [{}]}', ':1: "answers"'),
        ('{"question": "Who?", "match": "all"}', ':1: "match"'),
        pytest.param('{"question": ' + "[" * 1_000_000, "nested too deeply|not valid JSON", id="deep"),
        pytest.param("who " * 3000 + "\tBo", "10,000 characters", id="long"),
    ],
)
def test_bad_questions_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_questions(write(text))


def test_a_broken_parquet_file_is_refused(write):
    with pytest.raises(InputError, match="cannot be loaded"):
        read_questions(write("junk", "test.parquet"))


def test_slow_libraries_are_imported_only_on_need():
    code = "import sys, kvmemnet.readers as r; r.sentences('Dr. Li hid. Bo left.'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"nltk", "datasets", "torch", "openpyxl", "pyarrow", "lxml", "pyoxigraph"}.isdisjoint(modules.split())
