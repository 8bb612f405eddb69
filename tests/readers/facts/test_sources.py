import gzip
import random
import sys
from contextlib import suppress

import pytest

from kvmemnet.errors import InputError
from kvmemnet.readers import files, is_question, read_facts, read_questions, sentences
from kvmemnet.system import limits


@pytest.fixture
def read(tmp_path):
    def read(text, name="memory.txt", format=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_facts(tmp_path / name, format)

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ana went to the attic. bo left", ["ana went to the attic.", "bo left"]),
        ("Dr. Ruiz met J. K. Bo. Mr. Li paid 1.10.", ["Dr. Ruiz met J. K. Bo.", "Mr. Li paid 1.10."]),
        ("J.K. Bo met J.R.R. Li at 9 a.m. She hid.", ["J.K. Bo met J.R.R. Li at 9 a.m.", "She hid."]),
        ("Ana is in room B. She hid.", ["Ana is in room B.", "She hid."]),
        ("Ana went to the attic\nBo left.", ["Ana went to the attic", "Bo left."]),
        ("ana hid\nbo left\n", ["ana hid", "bo left"]),
        ("Ana went to the dining\nroom. Bo met Dr.\nLi.", ["Ana went to the dining room.", "Bo met Dr. Li."]),
        ("- Ana hid\n* Bo left\n2. Cy ran.\n---", ["Ana hid", "Bo left", "Cy ran."]),
        ("小明去了厨房。他累了。", ["小明去了厨房。", "他累了。"]),
        ("she is in room 4. ana left", ["she is in room 4.", "ana left"]),
        ("Cy is in room B. Ana went home.", ["Cy is in room B.", "Ana went home."]),
        ("John F. Kennedy went to No. 5 on Jan. 3.", ["John F. Kennedy went to No. 5 on Jan. 3."]),
        (
            '"Go!" he said. "But--" Ana hid. _No._ Bo ran.',
            ['"Go!" he said.', '"But--"', "Ana hid.", "_No._", "Bo ran."],
        ),
        ("So said I. Ana met Acme Inc. Bo left", ["So said I.", "Ana met Acme Inc.", "Bo left"]),
        (" \n", []),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize("text", ["Ana is where?", "wheres ana", "Is Bo home", "他在哪？", "will Bo go home"])
def test_questions(text):
    assert is_question(text)


@pytest.mark.parametrize("text", ["Will went home", "Isa left", "Howard hid.", "When Ana left, Bo hid.", "Do left", ""])
def test_statements(text):
    assert not is_question(text)


def test_a_sentence_has_the_line_on_which_it_starts(read):
    facts = read("\nAna hid. Bo went to the\nattic. Cy ran.\n\nDi left")
    assert [(fact.line, fact.kind) for fact in facts] == [(2, "story"), (2, "story"), (3, "story"), (5, "story")]


def test_questions_of_a_babi_file_are_not_facts(read):
    facts = read("1 Ana hid.\n2 Where is Ana?\tattic\t1\n3 Bo left.\n")
    assert [(fact.text, fact.line) for fact in facts] == [("Ana hid.", 1), ("Bo left.", 3)]


def test_prose_with_commas_is_a_story(read):
    assert read("Ana, Bo, and Cy left\nDi, Ed, and Flo hid\n")[0].kind == "story"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("kb.txt", "007|born in|Portland, Maine\n\n007 | height | 1.10\n"),
        ("kb.txt", "007\tborn in\tPortland, Maine\n007\theight\t1.10\n"),
        ("kb.csv", 'Subject,Relation,Object\n007,born in,"Portland, Maine"\n,,\n007,height,1.10,\n'),
        ("kb.tsv", '"007"\t"born in"\t"Portland,\xa0Maine"\n"007"\t"height"\t"1.10"\n'),
        ("kb.csv", "007;born in;Portland, Maine\n007;height;1.10\n"),
        ("kb.nt", '# a\n<x:/007> <x:/a#born%20in> "Portland\\u002C Maine"@en .\n<x:/007> <x:/height> "1.10"^^<x:d> .'),
    ],
)
def test_triples_stay_as_typed(read, name, text):
    facts = read(text, name)
    assert [fact.triple for fact in facts] == [("007", "born in", "Portland, Maine"), ("007", "height", "1.10")]
    assert facts[1].text == "007 | height | 1.10"


@pytest.mark.parametrize(
    "text",
    [
        "title,director,year\nAlien,Ridley Scott,1979\n",
        "Name,City,Country\nAna,Paris,France\nBo,Paris,France\n",
        "name,colour,price\napple,red,3\npear,green,2\n",
        "name,age\nAna,3\n",
        "a,b,c,d\ne,f,g,h\n",
    ],
)
def test_a_table_is_not_taken_for_triples(read, text):
    assert {fact.title for fact in read(text, "table.csv")} == {"table"}


def test_format_overrides_the_kind(read):
    assert len(read("Ana,Likes,Bo\nCy,Knows,Di\n", "kb.csv", "triples")) == 2
    assert read("Ana hid.", "house.txt", "document")[0].title == "house"
    assert read("Ana hid.", "house.md", "story")[0].kind == "story"
    assert read("a|b|c", format="story")[0].kind == "story"


def test_markdown(read):
    text = "---\nkey: 1\n---\nIntro.\n\n# The *Film*\n\nIt is [old](u). It has\n`no` end. Bo left.\n\n```\ncode\n```\n"
    facts = read(text + "- An item\n", "notes.md")
    assert [(fact.text, fact.line) for fact in facts] == [
        ("Intro.", 4),
        ("It is old.", 8),
        ("It has no end.", 8),
        ("Bo left.", 9),
        ("code", 12),
        ("An item", 14),
    ]
    assert [fact.title for fact in facts[:2]] == ["notes", "The Film"]


def test_json_documents(read):
    facts = read('{"title": "Up", "text": "It flies. It lands."}\n{"text": "Hm."}', "films.jsonl")
    assert [(fact.title, fact.line) for fact in facts] == [("Up", 1), ("Up", 1), ("films", 2)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(read, encoding, pack):
    facts = read(pack("Zoë went to the café.\r\nBuñuel left.\r\n".encode(encoding)))
    assert [(fact.text, fact.line) for fact in facts] == [("Zoë went to the café.", 1), ("Buñuel left.", 2)]


def test_a_large_file_keeps_its_encoding_and_lines(read, monkeypatch):
    monkeypatch.setattr(files, "_HEAD", 64)
    monkeypatch.setattr(files, "_PIECE", 16)
    monkeypatch.setattr(files, "_BLOCK", 16)
    text = "Анна пошла домой.\n" * 9 + "\n" * 50 + "Bo left.\n"
    assert read(text)[-1][::2][:2] == ("Bo left.", 60)
    with pytest.raises(InputError, match="needs another --encoding"):
        read(text.encode() + b"Zo\xeb left.")


def test_the_length_of_a_line_is_limited(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 1 << 20)
    with pytest.raises(InputError, match=":2: a line may have 1,048,576 characters"):
        read("Ana hid.\n" + "a" * (2 << 20))


def test_a_folder_lists_what_it_skips(read, tmp_path, caplog):
    read("Ana hid.", "10.txt"), read("a|b|c", "2.txt")
    (tmp_path / "photo.png").write_bytes(b"\0")
    assert [fact.source for fact in read_facts(tmp_path)] == [str(tmp_path / "2.txt"), str(tmp_path / "10.txt")]
    assert "skipped photo.png" in caplog.text


def test_standard_input(read, tmp_path, monkeypatch):
    read("Ana hid.")
    with (tmp_path / "memory.txt").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert read_facts("-")[0][:3] == ("Ana hid.", "-", 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "is empty"),
        ("a.txt", bytes(range(256)), "not text"),
        ("a.txt.gz", gzip.compress(b"Ana hid.")[:-9], "cannot be read"),
        ("a.txt", "a|b|c\na|b\nd|b|e\n", "a.txt:2: "),
        ("a.txt", "a|b\na|b|c\nd|b|e\n", "a.txt:1: "),
        ("a.txt", "a|b|c\nd||e\n", "a.txt:2: "),
        ("a.csv", 'a,b,"c\nd,b,e\n', "a.csv:1: "),
        ("a.nt", "<a> <b> <c> .\n<a> <b>\n", "a.nt:2: "),
        ("a.jsonl", '{"text": "Hm."}\n{"title": "Up"}', "a.jsonl:2: "),
    ],
)
def test_bad_sources_are_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_facts(tmp_path / "absent.txt")


def test_the_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than 1 MB"):
        read(gzip.compress(b"a" * (2 << 20)))


def test_scrambled_input_raises_nothing_but_input_errors(tmp_path):
    pieces = ["1 ", "2 ", "\n", "\n", "\t", "|", ",", ";", '"', "?", ". ", " ", "Ana", "1", "text:", "labels:", "- "]
    pieces += ["<a>", "# ", '{"question":', '"a"', "}", "[", "]", "。", "\x85"]
    generator = random.Random(0)
    for _ in range(1000):
        path = tmp_path / f"a.{generator.choice(['txt', 'txt', 'csv', 'md', 'nt'])}"
        path.write_bytes("".join(generator.choices(pieces, k=generator.randint(1, 12))).encode())
        for reader in (read_facts, read_questions):
            with suppress(InputError):
                reader(path)
