"""Encodings, and telling a file's format."""

import bz2
import gzip
import io
import json
import struct
import zipfile

import pytest

from kvmemnet import readers
from kvmemnet.errors import InputError
from kvmemnet.readers import files, read_facts, read_questions
from kvmemnet.records import Answer, Fact


@pytest.fixture
def read(tmp_path):
    def read(text, name="memory.txt", format=None, encoding=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_facts(tmp_path / name, format, encoding)

    return read


POLISH = "Wczoraj Michał pojechał do Gdańska i kupił świeże śledzie."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POLISH, "cp1250"),
        ("Анна пошла на кухню и взяла молоко.", "cp1251"),
        ("Zoë a pris le café à côté.", "cp1252"),
        ("Ana’s lamp cost £5.", "cp1252"),
        ("Η Άννα πήγε στην κουζίνα για γάλα.", "cp1253"),
        ("Ayşe mutfağa gitti ve ışığı açtı.", "cp1254"),
        ("דנה הלכה אל המטבח ולקחה את החלב.", "cp1255"),
        ("ذهبت ليلى إلى المطبخ وأخذت الحليب.", "cp1256"),
        ("花子は台所へ行って牛乳を取りました。", "shift_jis"),
        ("小明去了厨房，拿了一瓶牛奶。", "gbk"),
        ("민수는 부엌에 가서 우유를 가져왔다.", "euc_kr"),
    ],
)
def test_a_guessed_encoding_gets_one_notice(read, caplog, text, encoding):
    assert read(text.encode(encoding))[0].text == text
    assert caplog.text.count("--encoding") == 1


@pytest.mark.parametrize(
    "text",
    ["דנה הלכה.", "It costs 5 €.", "Bo hid in Å.", "Type ~{ab~} here.", "Call +AGE- now.", "# coding: latin-1 é"],
)
def test_valid_utf_8_is_never_misread(read, caplog, text):
    assert (read(text)[0].text, caplog.text) == (text, "")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "utf-16", "utf-16-le"])
def test_letters_far_down_a_file_decide_its_encoding(read, monkeypatch, encoding):
    monkeypatch.setattr(files, "_HEAD", 1 << 14)
    assert read(("Ana went home.\n" * 3000 + f"{POLISH}\n" * 20).encode(encoding))[-1].text == POLISH


def test_a_named_encoding_is_obeyed(read, tmp_path, caplog):
    assert read("Zoë hid.".encode("mac_roman"), encoding="mac_roman")[0].text == "Zoë hid."
    assert read_facts(tmp_path, encoding="mac_roman")[0].text == "Zoë hid."
    (path := tmp_path / "test.txt").write_bytes("who hid?\tZoë\n".encode("cp850"))
    assert read_questions(path, "cp850")[0].answers == ("Zoë",)
    assert readers.test_sets([path], "cp850")[0].questions[0].answers == ("Zoë",)
    assert not caplog.text
    with pytest.raises(InputError, match="is not all utf-8 text.*--encoding"):
        read(b"Zo\xeb hid.", encoding="utf-8")


@pytest.mark.parametrize("name", ["klingon", "base64", "rot13", ""])
def test_an_unknown_encoding_is_refused(read, name):
    with pytest.raises(InputError, match="unknown text encoding"):
        read("Ana hid.", encoding=name)


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def compound(stream):
    """The smallest file in Office's old container: a header, a table of sectors, and a folder of one empty stream."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, child):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, free, free, child, end, 0)

    signature = bytes.fromhex("d0cf11e0a1b11ae1")
    header = struct.pack("<8s16x5H6x10I", signature, 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = struct.pack("<2I", 0xFFFFFFFD, end)
    folder = entry("Root Entry", 5, 1) + entry(stream, 2, free)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + folder.ljust(512, b"\0")


FOREIGN = [
    ("a.doc", compound("WordDocument"), "Word 97-2003.*save it as .docx"),
    ("a.xlsx", compound("EncryptedPackage"), "encrypted with a password"),
    ("a.xls", compound("Workbook")[:600], "damaged"),
    ("a.pptx", zipped(**{"ppt/presentation.xml": ""}), "presentation; save it as PDF"),
    ("a.odt", zipped(mimetype="application/vnd.oasis.opendocument.text"), "OpenDocument text"),
    ("a.epub", zipped(**{"META-INF/container.xml": ""}), "e-book"),
    ("a.xlsb", zipped(**{"xl/workbook.bin": "", "xl/styles.xml": ""}), "binary workbook"),
    ("a.zip", zipped(notes="Ana hid."), "zip archive; unpack it"),
    ("a.docx", zipped(notes="Ana hid.")[:40], "damaged or incomplete"),
    ("a.bz2", bz2.compress(b"Ana hid."), "unpack it"),
    ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "an image"),
    ("a.wav", b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0", "audio"),
    ("a.db", bytes(range(256)), "not an SQLite database"),
    ("a.doc", rb"{\rtf1\ansi Ana hid.}", "Rich Text"),
    ("a.txt", b"<?xml version='1.0'?><a>Ana hid.</a>", "is XML"),
    ("a.txt", b"<zoo>\n<pen>Otters</pen>\n</zoo>\n", "is XML"),
    ("a.xls", b'<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">', "as .xlsx"),
    ("a.txt", b"% paper\n\\documentclass{article}\n", "LaTeX"),
    ("a.yml", b"name: Ana\n", "YAML; convert it to JSON"),
]


@pytest.mark.parametrize(("name", "content", "message"), FOREIGN, ids=[message for *_, message in FOREIGN])
def test_a_foreign_file_is_refused_by_its_cause(read, tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(gzip.compress(content), f"{name}.gz")
    with pytest.raises(InputError, match=message):
        read(content, name)
    with pytest.raises(InputError, match=message):
        read_questions(tmp_path / name)


@pytest.mark.parametrize(
    "start", ["BM", "MZ", "ID3", "GIF89a", "PAR1", "PK", "RIFF", "OTTO", "BZh", "%PDF-1.4", "SQLite format 3", "<Ana>"]
)
def test_a_story_may_start_like_a_signature(read, start):
    assert read(f"{start} went to the attic.\n")[0][:4:3] == (f"{start} went to the attic.", None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_xls_file_may_be_tab_separated(read, encoding):
    assert read("name\tage\nUma\t41\n".encode(encoding), "staff.xls")[1].text == "Uma | age | 41"


@pytest.mark.parametrize("around", ["{}", "<html><body>{}</body></html>", '<meta charset="utf-8">\n{}'])
def test_an_xls_file_may_be_html(read, around):
    page = around.format("<table><tr><th>name</th><th>age</th></tr><tr><td>Uma</td><td>41</td></tr></table>")
    assert [fact.text for fact in read(page, "staff.xls")] == [fact.text for fact in read(page, "staff.html")]


def test_predictions_in_a_folder_do_not_become_memory(read, tmp_path, caplog):
    read("Ana hid.")
    answer = Answer("Where is Ana?", ["attic"], 0.9, [Fact("Ana went to the attic.")])
    (tmp_path / "out.jsonl").write_text(json.dumps(answer.to_json()))
    assert [fact.text for fact in read_facts(tmp_path)] == ["Ana hid."]
    assert "out.jsonl: holds kvmemnet's own answers" in caplog.text


@pytest.mark.parametrize("text", ['{"a":' * 30 + "1" + "}" * 30, '{"a":' * 100_000, "[" * 100_000], ids=len)
def test_deep_json_names_the_limit(read, text):
    with pytest.raises(InputError, match="20 deep at most"):
        read(text, "deep.json")


@pytest.mark.parametrize(
    "text",
    [
        "1 Is the boiler fixed? Not yet\n",
        "1 Is the boiler fixed?\tNot yet\n2 Who has the key?\tUma\n",
        "1 Call the plumber.\n2 When is he due? March 1\n",
        "1 Call the plumber.\n2 Is he free?\tYes\n",
        "1 Call the plumber.\n2 Is he free?\n",
        "1 Call the plumber.\nIs he free? Yes\n",
    ],
)
def test_numbered_notes_lose_no_line(read, text):
    kept = " ".join(fact.text for fact in read(text)).split()
    assert all(word in kept for line in text.splitlines() for word in line.split()[1:])


@pytest.mark.parametrize("text", ["1 egg\n2 cups of flour", "1 May: rent paid.\n2 May: Uma left."])
def test_amounts_and_days_are_no_line_numbers(read, text):
    assert [fact.text for fact in read(text)] == text.split("\n")


@pytest.mark.parametrize("gap", ["\t", " "])
def test_babi_loses_its_questions_with_a_notice(read, caplog, gap):
    facts = read(f"1 Ana hid.\n2 Who hid?{gap}Ana{gap}1\n" * 2)
    assert [(fact.text, fact.line) for fact in facts] == [("Ana hid.", 1), ("Ana hid.", 3)]
    assert "less its questions (2)" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_a_named_encoding_does_not_garble_unicode(read, encoding):
    assert read("Łucja śpi.".encode(encoding), encoding="cp1250")[0].text == "Łucja śpi."
