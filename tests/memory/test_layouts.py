import subprocess
import sys

import pytest

import kvmemnet
from kvmemnet import Fact, InputError
from kvmemnet.memory.names import Entities
from kvmemnet.memory.new_names import read_documents
from kvmemnet.memory.paper.layouts import Slot, lay_out

TEXT = "It is a 1982 fable made by Ana Ruiz in her own old barn."
DOCUMENT = [Fact(TEXT, title="Salt Road")]


def mentioned(text, title="Salt Road", **options):
    entities = Entities()
    sentence = read_documents([Fact(text, title=title)], entities, ordinary=["it", "starring"], **options)[0]
    return [entities.names[mention.entity] for mention in sentence.mentions]


def test_case_accents_and_underscores_do_not_matter():
    entities = Entities(["Zoë_Brandt", "Salt Road", "zoe brandt"])
    assert entities.names == ["Zoë_Brandt", "Salt Road"]
    assert entities.in_question("who is ZOE BRANDT?") == (["who", "is", "zoe", "brandt"], [(2, 4, 0)])


def test_brackets_choose_among_mentions():
    entities = Entities(["Salt Road", "Road", "$", "[Rec] 2"])
    assert entities.in_question("who made salt road")[1] == [(2, 4, 0), (3, 4, 1)]
    assert entities.in_question("who made salt [road]")[1] == [(3, 4, 1)]
    assert entities.in_question("who made [Dust Road]")[1] == [(2, 4, -1)]
    assert entities.in_question("who made [$]")[1] == [(2, 3, 2)]
    assert entities.in_question("who made [[Rec] 2]")[1] == [(2, 4, 3)]


def test_documents_need_no_entity_list():
    assert mentioned(TEXT) == ["1982", "Ana Ruiz"]
    assert mentioned(TEXT, phrases=["fable"]) == ["1982", "fable", "Ana Ruiz"]
    assert mentioned("Starring Bo J. O'Hara, Li Wu and Jean-Luc Roy.") == ["Bo J. O'Hara", "Li Wu", "Jean-Luc Roy"]
    assert mentioned("Gone with the Tide is long.", "Gone with the Tide") == ["Gone with the Tide"]


def test_a_triple_is_stored_both_ways():
    assert list(lay_out([Fact("", triple=("Salt Road", "made_by", "Ana Ruiz"))])) == [
        Slot(("salt road", "made_by"), "Ana Ruiz", 0),
        Slot(("ana ruiz", "!made_by"), "Salt Road", 0),
    ]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("sentence", [("it is a 1982 fable made by ana ruiz in her own old barn", TEXT)]),
        ("window", [("fable made by ana ruiz in her own", "Ana Ruiz")]),
        ("window-centre", [("fable made by *ana ruiz in her own", "Ana Ruiz")]),
        (
            "window-centre-title",
            [
                ("<window> salt road fable made by *ana ruiz in her own", "Ana Ruiz"),
                ("<title> fable made by *ana ruiz in her own", "Salt Road"),
            ],
        ),
        ("window-title", [("<title> fable made by ana ruiz in her own", "Salt Road")]),
        ("selection", [("ana ruiz in her own old barn", TEXT)]),
    ],
)
def test_layouts(layout, expected):
    slots = [(" ".join(slot.key), slot.value) for slot in lay_out(DOCUMENT, layout)]
    assert slots[-len(expected) :] == expected


def test_slots_are_shown_without_torch(tmp_path):
    source = tmp_path / "kb.txt"
    source.write_text("Salt Road|made_by|Ana Ruiz\n")
    shown = [(id, key, value) for id, _, key, value in kvmemnet.slots(source)]
    assert shown == [(1, "Salt Road made_by", "Ana Ruiz"), (1, "Ana Ruiz !made_by", "Salt Road")]
    code = "import sys, kvmemnet; list(kvmemnet.slots(sys.argv[1])); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, source], check=True)
    with pytest.raises(InputError, match="must be one of"):
        kvmemnet.slots(source, layout="diagonal")


def test_a_sentence_with_no_window_is_still_shown(tmp_path):
    (source := tmp_path / "guide.md").write_text("Ana Ruiz wrote it. it is short.\n\n駅は近いです。", "utf-8")
    assert {id for id, *_ in kvmemnet.slots(source)} == {1, 2, 3}
