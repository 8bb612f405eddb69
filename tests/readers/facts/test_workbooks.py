"""Workbooks: number formats, merges, what is left out, and the same facts from xlsx, xls and ods.

In fixtures/workbooks, office.* is one workbook as LibreOffice saves it, and locked.* have the password "secret".
"""

import datetime
import io
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts
from kvmemnet.readers.facts.workbooks.number_formats import number_text
from kvmemnet.readers.facts.workbooks.sheets import read_workbook
from kvmemnet.readers.files import opened
from tests.paths import FIXTURES

WORKBOOKS = FIXTURES / "workbooks"
HOUR = 1 / 24


def facts_of(path):
    with opened(str(path)) as file:
        return list(read_workbook(file, "book", None))


def saved(path, rows, merges=(), **settings):
    book = openpyxl.Workbook()
    for name, value in settings.items():
        setattr(book, name, value)
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def edited(path, target, part, old, new):
    """A copy of a zipped workbook, with some bytes of one part replaced."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(target, "w") as copy:
        assert old in source.read(part)
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new) if name == part else source.read(name))
    return target


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.004, "0.00", "0.004"),
        (1e-20, "0.00", "0.00000000000000000001"),
        (1234.5678, "$#,##0.00", "$1,234.5678"),
        (100.1 - 100, "0.00", "0.10"),
        (1234567890123.45, "0", "1234567890123.45"),
        (0.15, "0%", "15%"),
        (0.07, "0.0 %", "7.0 %"),
        (40, '0"%"', "40%"),
        (40, "0\\%", "40%"),
        (7654321, '#,##0,"K"', "7,654,321"),
        (7654321, '$0.0,,"M"', "$7654321"),
        (7654321, '#,##0," k€"', "7,654,321 €"),
        (7654321, '[>=1000000]0.0,,"M";0', "7654321"),
        (12, '0"000"', "12"),
        (2.3, "# ?/?", "2.3"),
        (2.3, "# ?/8", "2.3"),
        (23, "0/0", "23"),
        (12345.678, "0.00E+00", "12345.678"),
        (-5, "0;[Red]0", "-5"),
        (-5, '0" credit";0" debit"', "-5"),
        (-5, "+0;-0", "-5"),
        (0, '+0;-0;"none"', "0"),
        (-0.0, "0", "0"),
        (-1250, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-$1,250.00"),
        (5, ";;;", "5"),
        (5, "@", "5"),
        (3, 'General" m"', "3 m"),
        (3, '0" days"', "3 days"),
        (3, "0.00 EUR", "3.00 EUR"),
        (21345678, "00000-0000", "02134-5678"),
        (-1.5 * HOUR, "[h]:mm", "-1:30:00"),
        (-1.5 * HOUR, "h:mm", "-1:30:00"),
        (54 * HOUR, "[h]:mm:ss", "54:00:00"),
        (30 * HOUR, "h:mm", "30:00:00"),
        (9.5 * HOUR, "h:mm AM/PM", "09:30"),
        (0, "h:mm", "00:00"),
        (83.45 / 86400, "mm:ss.00", "00:01:23.45"),
        (45322, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2024-01-31"),
        (45322, 'yyyy"年"m"月"d"日"', "2024-01-31"),
        (45322, "dd.mm.yyyy;@", "2024-01-31"),
        (45322.5, "mmm yy", "2024-01-31 12:00"),
        (45322.5, "h:mm", "2024-01-31 12:00"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1e15, "yyyy-mm-dd", "1000000000000000"),
    ],
)
def test_a_format_never_changes_the_value(value, code, text):
    assert number_text(value, code) == text


def test_dates_may_count_from_1904(tmp_path):
    path = saved(tmp_path / "a.xlsx", [["name", "born"], ["Ida", datetime.date(2024, 1, 31)]], epoch=MAC_EPOCH)
    assert facts_of(path)[1].text == "Ida | born | 2024-01-31"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_format_gives_the_same_facts(suffix, caplog):
    facts = facts_of(WORKBOOKS / f"office.{suffix}")
    assert [fact.triple[2] for fact in facts if fact.triple[1] == "value"] == [
        *("12.5%", "40%", "0.004", "007", "-$1,234.50", "5.00 €", "7,654,321", "2.3", "12345.678", "(555) 123-4567"),
        *("2024-01-31", "2024-01-31 09:30", "09:30", "-1:30:00", "54:00:00", "00:01:23.45", "TRUE", "FALSE", "2"),
        "our site",
    ]
    assert [(fact.line, fact.text) for fact in facts if fact.sheet == "Weather" and fact.line > 4] == [
        (5, "Bonn | Town | Bonn"),
        (5, "Bonn | Land | South"),
        (5, "Bonn | Rain May | 15"),
        (5, "Bonn | Rain June | 15"),
        (5, "Bonn | Rank | 2"),
    ]
    assert {fact.sheet for fact in facts} == {"Values", "Weather"}
    assert "hidden sheets: Old" in caplog.text
    assert "show an error, in Values at B22" in caplog.text
    assert "no saved value" not in caplog.text


def test_a_merged_label_covers_only_its_own_columns(tmp_path):
    rows = [[None, "Home"], ["Guest", "Town", "Street", "Diet"], ["Ida", "Ulm", "Elm Row", "vegan"]]
    facts = facts_of(saved(tmp_path / "a.xlsx", rows, ["B1:C1"]))
    assert [fact.triple[1] for fact in facts] == ["Guest", "Home Town", "Home Street", "Diet"]


def test_a_merged_title_is_no_part_of_the_header(tmp_path):
    rows = [["Our guests"], ["Guest", "Town", "Age"], ["Ida", "Ulm", 3], ["Jon", "Bonn", 4]]
    facts = facts_of(saved(tmp_path / "a.xlsx", rows, ["A1:C1"]))
    assert [fact.triple[1] for fact in facts[:3]] == ["Guest", "Town", "Age"]


def test_tables_of_one_title_are_told_apart_by_their_sheets(tmp_path):
    book = openpyxl.Workbook()
    for name in "May", "June":
        sheet = book.create_sheet(name)
        for row in ["Parts"], ["item", "n"], ["Nail", 1], [], ["Vans"], ["van", "load"], ["Red", 7]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert {fact.title for fact in facts_of(tmp_path / "a.xlsx")} == {"Parts", "Vans", "June Parts", "June Vans"}


@pytest.mark.parametrize("value", [b"<v />", b"<v>0</v>"])
def test_a_formula_without_a_value_gets_a_notice(tmp_path, caplog, value):
    path = saved(tmp_path / "a.xlsx", [["item", "n", "twice"], ["Nail", 4, "=B2*2"], ["Bolt", 0, "=B3*2"]])
    edited(path, path, "xl/worksheets/sheet1.xml", b"</f><v></v>", b"</f>" + value)
    assert [fact.triple[2] for fact in facts_of(path)] == ["Nail", "4", "Bolt", "0"]
    assert "no saved value, in Sheet at C2, C3" in caplog.text


@pytest.mark.parametrize("name", ["locked.xlsx", "locked.xls", "locked.ods"])
def test_a_password_is_named_as_the_cause(name):
    with pytest.raises(InputError, match="encrypted with a password"):
        read_facts(WORKBOOKS / name)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_damaged_workbook_is_refused(tmp_path, capsys, suffix):
    (tmp_path / "a").write_bytes((WORKBOOKS / f"office.{suffix}").read_bytes()[:3000])
    with pytest.raises(InputError, match="cannot be read as an .*workbook"):
        facts_of(tmp_path / "a")
    assert capsys.readouterr().out == ""


def test_repeats_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("kvmemnet.system.limits.FREE_BYTES", 1 << 20)
    repeated = b'<table:table-row table:number-rows-repeated="999999999" '
    path = edited(WORKBOOKS / "office.ods", tmp_path / "a.ods", "content.xml", b"<table:table-row ", repeated)
    with pytest.raises(InputError, match="unpacks to more than|rows"):
        facts_of(path)
