import json

import pytest

from kvmemnet import pictures
from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts
from tests.pdfs import typeset


@pytest.fixture
def read(tmp_path):
    def read(text, name):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return [(fact.title, fact.line, fact.text) for fact in read_facts(tmp_path / name)]

    return read


def test_html(read):
    page = """<html><head><title>Guide</title><style>p { color: red }</style></head><body>
<nav><ul><li>Home</ul></nav><script>
let a = "No.";
</script><p>Hello.<!-- a
note --> It is <b>op</b>en &amp; warm.
<h2>Opening <i>hours</i></h2>
<p>
We open at
7. We shut at 9.</p><ul><li>Tea<li>Cake<br>Buns</ul>
<table><tr><th>Day<td><p>Monday</table><pre>
make
run. Now</pre><p hidden>Gone.</p>"""
    assert read(page, "a.html") == [
        ("Guide", 4, "Hello."),
        ("Guide", 5, "It is open & warm."),
        ("Opening hours", 8, "We open at 7."),
        ("Opening hours", 9, "We shut at 9."),
        ("Opening hours", 9, "Tea"),
        ("Opening hours", 9, "Cake"),
        ("Opening hours", 9, "Buns"),
        ("Opening hours", 10, "Day: Monday"),
        ("Opening hours", 11, "make"),
        ("Opening hours", 12, "run. Now"),
    ]


def test_markdown_keeps_code_and_html(read):
    text = "# Setup\n```sh\n  make  all\n}\n```\n\n<div>\nAsk Bo.\n</div>\n"
    assert read(text, "a.md") == [("Setup", 3, "make  all"), ("Setup", 8, "Ask Bo.")]


def test_pdf_lines_are_joined_and_cited_by_page(read):
    first = [
        "Staff guide",
        "Leave",
        "Every member of the part-time staff has to ask the head of the depart-",
        "ment for leave. The form goes to the office of the manager, who is Priya",
        "Nair. It takes a week for all those who work in the warehouse, if part-",
        "time, and two weeks for all of those who work on the other sites in the",
        "1",
    ]
    assert [found[1:] for found in read(typeset(first, ["Staff guide", "north. Be patient.", "2"]), "a.pdf")] == [
        (1, "Leave"),
        (1, "Every member of the part-time staff has to ask the head of the department for leave."),
        (1, "The form goes to the office of the manager, who is Priya Nair."),
        (
            1,
            "It takes a week for all those who work in the warehouse, if part-time, "
            "and two weeks for all of those who work on the other sites in the north.",
        ),
        (2, "Be patient."),
    ]


def test_squad_paragraphs_are_read_once_and_stand_apart(read):
    paragraphs = [{"context": text, "qas": []} for text in ["It flies. It lands.", "It won.", "It won."]]
    facts = read(json.dumps({"data": [{"title": "Up_(film)", "paragraphs": paragraphs}]}), "a.json")
    assert facts == [("Up (film)", 1, "It flies."), ("Up (film)", 1, "It lands."), ("Up (film)", 3, "It won.")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pdf", typeset([]), "run OCR"),
        ("a.pdf", typeset(["Hello."], password="secret"), "encrypted"),
        ("a.pdf", typeset(["Hello."])[:200], "damaged"),
        ("a.html", "<div>" * 5000 + "Hello.", "nested too deeply"),
        ("a.md", ">" * 5000 + "Hello.", "nested too deeply"),
        ("a.json", '{"data": [{"paragraphs": [{"context": null}]}]}', "paragraph 1"),
    ],
    ids=range(6),
)
def test_unreadable_documents_are_refused(read, name, data, message):
    with pytest.raises(InputError, match=message):
        read(data, name)


def test_a_folder_names_every_file_that_gives_nothing(tmp_path, caplog):
    contents = {"a.md": b"Hello.", "scan.pdf": typeset([]), "stub.md": b"# Soon", ".b.md": b"No.", ".git/c.md": b"No."}
    (tmp_path / ".git").mkdir()
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    assert [fact.text for fact in read_facts(tmp_path)] == ["Hello."]
    assert [name for name in contents if name in caplog.text] == ["scan.pdf", "stub.md", ".b.md"]


@pytest.mark.parametrize("named", [True, False])
def test_our_own_pages_are_never_memory(tmp_path, caplog, named):
    page = pictures.curves([])
    page = page if named else page.replace('<meta name="generator" content="kvmemnet">\n', "")  # as 0.1.0 wrote it
    (tmp_path / "curves.html").write_text(page)
    (tmp_path / "notes.html").write_text("<html><title>On kvmemnet</title><body>Hello.")
    assert [fact.text for fact in read_facts(tmp_path)] == ["Hello."]
    assert "curves.html" in caplog.text and "kvmemnet wrote" in caplog.text


def test_cited_works_are_left_out_and_referees_kept(read, caplog):
    text = "# References\n\nBerg, O. (2004). The quay is long. Tide Press.\n\nIvo Sand, Skipper since 2011.\n"
    assert read(text, "a.md") == [("References", 5, "Ivo Sand, Skipper since 2011.")]
    assert "references on line 3" in caplog.text


def test_markdown_footnotes_lose_their_marks(read):
    facts = read("It costs 40.[^1] Match `[^a]`.\n\n[^1]: Roughly.\n[^b]: Ask Bo\n", "a.md")
    assert [fact[1:] for fact in facts] == [(1, "It costs 40."), (1, "Match [^a]."), (3, "Roughly."), (4, "Ask Bo")]


def test_a_term_stays_with_its_definition(read):
    facts = read("<dl><dt>Rig</dt>\n<dd>Ketch</dd><dt>Port:<dd>Wick</dl>", "a.html")
    assert [text for *_, text in facts] == ["Rig: Ketch", "Port: Wick"]


@pytest.mark.parametrize(
    "sentences",
    [["Cllr. Berg spoke.", "It ran at 9 Mbps.", "Bo left."], ["Er kommt z. B. am 3. Mai."], ["I am 3.", "Bo is 4."]],
)
def test_stops_that_end_no_sentence(read, sentences):
    assert [text for *_, text in read(" ".join(sentences), "a.md")] == sentences
