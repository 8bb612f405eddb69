import datetime
import gzip
import io
import json
from decimal import Decimal
from itertools import islice

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from kvmemnet.errors import InputError
from kvmemnet.readers import files, read_facts, read_questions, stream_facts
from kvmemnet.system import limits


@pytest.fixture
def read(tmp_path):
    def read(text, name="things.csv", format=None):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_facts(tmp_path / name, format)

    return read


def triples(facts):
    return [fact.triple for fact in facts]


def workbook(number_format="General", **sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if number_format != "General":
            sheet["B2"].number_format = number_format
    book.save(buffer)
    return buffer.getvalue()


def as_parquet(**columns):
    buffer = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), buffer)
    return buffer.getvalue()


def test_a_row_starts_with_its_name_and_cells_stay_as_typed(read):
    facts = read('code,name,price,city\n007,Ana,1.10,"Portland,\nMaine"\n008,Ana Li,,\n009,,2,\n', "staff.csv")
    assert facts[0][2:5] == (2, ("Ana", "name", "Ana"), "staff")
    assert [(fact.line, fact.text) for fact in facts[1:]] == [
        (2, "Ana | code | 007"),
        (2, "Ana | price | 1.10"),
        (2, "Ana | city | Portland, Maine"),
        (4, "Ana Li | name | Ana Li"),
        (4, "Ana Li | code | 008"),
        (5, "row 5 | name | row 5"),
        (5, "row 5 | code | 009"),
        (5, "row 5 | price | 2"),
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("id,sku,product,colour\n1,A-1,Desk lamp,red\n2,A-2,Oak chair,blue", "Desk lamp"),
        ("tunnus,ryhmä,eläin,paino\n1,kala,ahven,1\n2,kala,hauki,4\n3,lintu,varis,1", "ahven"),
        ("编号,城市,省,人口\n1,广州,广东,18\n2,深圳,广东,17", "广州"),
        ("iso,country,capital,area\nFRA,France,Paris,5\nITA,Italy,Rome,3", "France"),
        ("order,customer,total,day\nO-1,Ana,5,Mon\nO-2,Ana,6,Mon\nO-3,Bo,7,Tue", "O-1"),
        ("title,name,floor,email\nEngineer,Ana Li,1,a@x.org\nDesigner,Bo Wu,2,b@x.org", "Ana Li"),
        ("author,title,year,pages\nEco,Baudolino,2000,5\nMann,Buddenbrooks,1901,7", "Baudolino"),
        ("id,First Name,Last Name,team\n1,Ana,Li,red\n2,Ana,Wu,blue", "Ana Li"),
        ("Name,Vorname,Ort,Alter\nLi,Ana,Bonn,3\nWu,Bo,Ulm,4", "Ana Li"),
        ("name,first_name,last_name,age\nAna M. Li,Ana,Li,3\nBo Wu,Bo,Wu,4", "Ana M. Li"),
        (",film,year,gross\n0,Up,2009,7\n1,Heat,1995,2", "Up"),
        ("name,department,city\nana,sales,paris\nbo,sales,rome\ncy,legal,rome", "ana"),
        ("planet\nMars\nVenus", "Mars"),
    ],
)
def test_the_naming_column(read, text, name):
    assert read(text)[0].triple[::2] == (name, name)


@pytest.mark.parametrize(
    ("cells", "members"),
    [
        (["Action|Drama", "Comedy"], ["Action", "Drama"]),
        (["a; b", "c; d"], ["a", "b"]),
        (["['a, b', 'c']", "[]"], ["a, b", "c"]),
        (["Action, Drama", "Drama, Romance", "Comedy"], ["Action", "Drama"]),
        (["Action, Drama", "Drama", "Action"], ["Action", "Drama"]),
        (["Tom Hanks, Meg Ryan", "Bill Murray, Sammy Davis, Jr."], ["Tom Hanks", "Meg Ryan"]),
        (["Portland, Maine", "Portland, Oregon", "Austin, Texas", "Paris"], None),
        (["Seattle, Washington", "Washington, DC"], None),
        (["Portland, Maine, USA", "Texas, USA", "USA", "Austin, Texas, USA"], None),
        (["Li, Ana", "Wu, Bo", "Li, Bo"], None),
        (["March 3, 2020", "May 1, 2021"], None),
        (["1,000", "20", "3,000,000"], None),
        (["It was late in the day; we all went home to bed", "Fine"], None),
    ],
)
def test_lists_in_cells(read, cells, members):
    facts = read("name,value\n" + "".join(f'Row {n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert [fact.triple[2] for fact in facts[1:] if fact.line == 2] == (members or cells[:1])


@pytest.mark.parametrize("top", ["Our films\n", "Our films,,\n,,\n", "Exported:,2024\n\n", "sep=,\n"])
@pytest.mark.parametrize(
    "body", ["Up,made_by,Pixar\nUp,made_in,2009\n", "film,maker,year\nUp,Pixar,2009\nHeat,Fox,1995\n"]
)
def test_a_title_is_passed_over(read, top, body):
    assert triples(read(top + body)) == triples(read(body))


def test_a_header_of_triples_may_be_in_any_order(read):
    assert triples(read("object,subject,relation\nPixar,Up,by\n")) == [("Up", "by", "Pixar")]
    assert triples(read('{"head": "Up", "tail": "Pixar", "relation": "by"}', "a.jsonl")) == [("Up", "by", "Pixar")]


def test_a_table_needs_no_suffix(read):
    assert read("name,room\nAna,101\nBo,102\n", "staff.txt")[1].triple == ("Ana", "room", "101")


def test_format_table_overrides_triples(read):
    assert triples(read("a|b|c\nd|b|e\n", format="table")) == [("d", "a", "d"), ("d", "b", "b"), ("d", "c", "e")]


@pytest.mark.parametrize("top", ["", "name,year\n"])
def test_a_large_file_is_streamed(tmp_path, monkeypatch, top):
    monkeypatch.setattr(files, "_BLOCK", 100)
    row = "Film {},1979\n" if top else "Film {},made_in,1979\n"
    (tmp_path / "a.csv").write_text(top + "".join(map(row.format, range(3000))) + "a,b,c,d\n")
    facts = stream_facts(tmp_path / "a.csv")
    assert len(list(islice(facts, 2000))) == 2000
    with pytest.raises(InputError, match=f"a.csv:{3001 + bool(top)}: .*quote a value"):
        list(facts)


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (3.0, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (0.125, "0%", "12.5%"),
        (-1234.5, '"$"#,##0.00_);\\("$"#,##0.00\\)', "-$1,234.50"),
        (5, "#,##0.00\\ [$€-407]", "5.00 €"),
        (datetime.datetime(2024, 1, 31), "General", "2024-01-31"),
        (datetime.datetime(2024, 1, 31, 9, 30), "General", "2024-01-31 09:30"),
    ],
)
def test_xlsx_cells_read_as_shown(read, value, number_format, text):
    facts = read(workbook(number_format, Sheet1=[["name", "value"], ["Ana", value]]), "a.xlsx")
    assert facts[1].triple == ("Ana", "value", text)


def test_every_sheet_is_a_table(read):
    rows = [["Our staff"], [], [None, "name", "age", "city"], [None, "Ana", 3, "#N/A"], [None, "Bo", 4, "Ulm"]]
    facts = read(workbook(Sheet1=rows, Empty=[], Teams=rows, Sheet4=rows), "staff.xlsx")
    assert [(fact.title, fact.line) for fact in facts if fact.text == "Ana | age | 3"] == [
        ("staff", 4),
        ("Teams", 4),
        ("staff Sheet4", 4),
    ]
    assert len(facts) == 15


def test_a_merged_cell_counts_for_each_of_its_rows(read):
    rows = [["Our staff"], ["name", "team", "city"], ["Ana", "Red", "Ulm"], ["Bo"], [], ["Cy"], ["Di", "Blue"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(Sheet1=rows)))
    for cells in "A1:C1", "B3:B6", "C3:C4", "B7:C1000":
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    found = [fact.text for fact in read(saved.getvalue(), "staff.xlsx") if fact.triple[1] != "name"]
    teams = ["Ana | team | Red", "Bo | team | Red", "Cy | team | Red", "Di | team | Blue"]
    assert sorted(found) == sorted([*teams, "Ana | city | Ulm", "Bo | city | Ulm"])


def test_questions_in_a_workbook(tmp_path):
    (tmp_path / "q.xlsx").write_bytes(workbook(Sheet1=[["Answer", "Question"], ["a|b", "Which?"]]))
    assert read_questions(tmp_path / "q.xlsx")[0][:3] == ("Which?", None, ("a", "b"))


@pytest.mark.parametrize("layout", ["{}\n{}", "[{},{}]", '{{"data": [{},{}]}}'])
def test_json_records_are_rows(read, layout):
    first = (
        '{"name": "Ana", "text": "hi", "pay": 1.10, "home": {"city": "Ulm"}, "pets": [{"kind": "a"}, {"kind": "b"}]}'
    )
    facts = read(layout.format(first, '{"name": "Bo", "left": true, "pay": null}'), "staff.json")
    assert [(fact.line, *fact.triple[1:]) for fact in facts] == [
        (1, "name", "Ana"),
        (1, "text", "hi"),
        (1, "pay", "1.10"),
        (1, "home city", "Ulm"),
        (1, "pets kind", "a"),
        (1, "pets kind", "b"),
        (2, "name", "Bo"),
        (2, "left", "true"),
    ]
    assert {fact.title for fact in facts} == {"staff"}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet(read, pack):
    data = as_parquet(name=["Ana"], age=[3.0], pay=[Decimal("1.10")], tags=[["a", "b"]], gap=[float("nan")])
    assert [triple[2] for triple in triples(read(pack(data), "a.parquet"))] == ["Ana", "3", "1.10", "a", "b"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xlsx", workbook(Sheet1=[["name"], *[["a" * 30_000]] * 50]), "unpacks to more than 1 MB"),
        ("a.parquet", as_parquet(name=["a" * 30_000] * 50), "unpacks to more than 1 MB"),
        ("a.parquet", as_parquet(name=[1] * 1_000_000), "unpacks to more than 1 MB"),
        ("a.xlsx", workbook(Sheet1=[["name"]])[:-50], "xlsx workbook"),
        ("a.csv", "a," * 3000 + "a\n" + "b," * 3000 + "b", "2,000 columns"),
        ("a.csv", "name,note\nAna," + "a" * 200_000, "131,072 characters"),
        ("a.json", json.dumps({"name": "Ana", "a": json.loads("[" * 30 + "]" * 30)}), "nested 20 deep"),
    ],
    ids=range(7),
)
def test_limits(read, monkeypatch, name, data, message):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_RATIO", 1)
    with pytest.raises(InputError, match=message):
        read(data, name)


def test_a_code_names_a_row_before_a_measure_does(tmp_path):
    (path := tmp_path / "pumps.csv").write_text("model,flow\nP10,40 l/min\nP20,65 l/min\nP30,90 l/min\n")
    assert read_facts(path)[1].text == "P10 | flow | 40 l/min"
