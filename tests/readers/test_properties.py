"""Whatever is written in a format is read back, however the file was saved."""

import csv
import gzip
import io
import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kvmemnet.readers import read_facts, read_questions, sentences
from kvmemnet.readers.splitting import located

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
names = st.sampled_from(["Ana", "Zoë Li", "007", "1.10", "Portland, Maine", 'Bo "Red" Wu', "O’Neil", "Łódź", "a-b"])
stories = st.text("ab AB.!?\"'”,-1\n。", max_size=60)


@st.composite
def savings(draw):
    """A way to turn text into a file's bytes."""
    form, ending = draw(st.sampled_from(["NFC", "NFD"])), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding, pack = draw(st.sampled_from(["utf-8-sig", "utf-16"])), draw(st.sampled_from([bytes, gzip.compress]))
    return lambda text: pack(unicodedata.normalize(form, text).replace("\n", ending).encode(encoding))


@st.composite
def spreadsheets(draw, marks):
    """A way to turn rows into a file's bytes."""
    mark, quoting = draw(st.sampled_from(marks)), draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    top, bottom = (
        draw(st.sampled_from([[], [["Our data"]], [["Our data"], []]])),
        draw(st.sampled_from([[], [["", ""]]])),
    )
    save = draw(savings())

    def write(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=mark, quoting=quoting, lineterminator="\n").writerows(top + rows + bottom)
        return save(text.getvalue())

    return write


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "data.csv"


@seeded
@given(st.lists(st.tuples(names, st.just("lives_in"), names), min_size=2, max_size=6), spreadsheets(",;\t|"))
def test_triples(path, triples, write):
    path.write_bytes(write(triples))
    assert [fact.triple for fact in read_facts(path)] == triples


@seeded
@given(st.lists(st.tuples(names, names, names), min_size=2, max_size=6), spreadsheets(",;\t|"))
def test_tables(path, rows, write):
    header, rows = ("name", "a", "b", "c"), [(f"Row {n}", *row) for n, row in enumerate(rows)]
    path.write_bytes(write([header, *rows]))
    assert [fact.triple for fact in read_facts(path)] == [(row[0], *cell) for row in rows for cell in zip(header, row)]


@seeded
@given(st.lists(names, min_size=2, max_size=4), spreadsheets(",;\t"), st.sampled_from(["", "1 "]), st.booleans())
def test_tabbed_questions(path, people, write, number, swapped):
    rows = [(f"{number}who knows [{name}]?", "Zoë Li") for name in people]
    path.write_bytes(write([row[::-1] if swapped else row for row in rows]))
    assert [question[:3] for question in read_questions(path)] == [
        (f"who knows [{name}]?", None, ("Zoë Li",)) for name in people
    ]


@seeded
@given(names, spreadsheets(",;\t"))
def test_babi(path, name, write):
    path.write_bytes(write([(f"1 {name} took tea and milk.", "", ""), ("2 What is held?", "tea,milk", "1")]))
    (question,) = read_questions(path)
    assert (question.context[0].text, *question[2:5]) == (f"{name} took tea and milk.", ("tea", "milk"), "set", (0,))


@seeded
@given(names, savings(), st.booleans())
def test_json_questions(path, name, save, escaped):
    row = {"question": "Who?", "answers": [unicodedata.normalize("NFD", name)]}
    path.write_bytes(save(json.dumps(row, ensure_ascii=escaped) + "\n"))
    assert read_questions(path)[0].answers == (name,)


@seeded
@given(stories)
def test_splitting_loses_no_letter(text):
    assert [*filter(str.isalpha, "".join(sentences(text)))] == [*filter(str.isalpha, text)]


@seeded
@given(stories)
def test_a_sentence_starts_on_its_line(text):
    assert all(sentence.split()[0] in text.split("\n")[line - 1] for line, sentence in located(text))
