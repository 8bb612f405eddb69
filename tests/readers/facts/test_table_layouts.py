"""Tables as offices lay them out: headers of several rows, totals, notes, and several tables in one grid."""

import pytest

from kvmemnet.readers import read_facts
from kvmemnet.readers.facts.tables import grids


@pytest.fixture
def read(tmp_path):
    """Reads CSV in which " / " ends a line."""

    def read(text):
        (tmp_path / "stock.csv").write_text(text.replace(" / ", "\n") + "\n", "utf-8")
        return read_facts(tmp_path / "stock.csv")

    return read


def columns(facts):
    return list(dict.fromkeys(fact.triple[1] for fact in facts))


def lines(facts):
    return list(dict.fromkeys(fact.line for fact in facts))


def tables(facts):
    """The names of each table's rows."""
    found = {}
    for fact in facts:
        found.setdefault(fact.title, {})[fact.line] = fact.triple[0]
    return {title: list(rows.values()) for title, rows in found.items()}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Rain,Rain,Sun,Sun / Town,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        (",Rain,,Sun, / Town,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        ("Town,Rain,,Sun, / ,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        ("Town,Rain,Rain,Sun,Sun / Town,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        ("Weather / ,Rain,,Sun, / Town,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        ("Weather /  / Town,Rain,,Sun, / ,May,June,May,June", "Town,Rain May,Rain June,Sun May,Sun June"),
        (",2023,,2024, / Ort,Regen,Sonne,Regen,Sonne", "Ort,2023 Regen,2023 Sonne,2024 Regen,2024 Sonne"),
        ("Town,Rain,,Sun, / ,2023,2024,2023,2024", "Town,Rain 2023,Rain 2024,Sun 2023,Sun 2024"),
        ("Town,Week,,, / ,1,2,3,4", "Town,Week 1,Week 2,Week 3,Week 4"),
        ("Town,Height,Rain,,Rank / ,,May,June,", "Town,Height,Rain May,Rain June,Rank"),
        (",,Rain,, / Town,Height,May,June,July", "Town,Height,Rain May,Rain June,Rain July"),
        ("Town,Rain,Sun,Wind,Snow / ,mm,h,kn,cm", "Town,Rain mm,Sun h,Wind kn,Snow cm"),
        ("Town,Rank,Tax,Fee,Rent / ,-,%,$,$", "Town,Rank,Tax %,Fee $,Rent $"),
        (",Rain,Rain,Sun,Sun / ,min,max,min,max / Town,,,,", "Town,Rain min,Rain max,Sun min,Sun max"),
        (
            "Town,2024,,, / ,Rain,,Sun, / ,May,June,May,June",
            "Town,2024 Rain May,2024 Rain June,2024 Sun May,2024 Sun June",
        ),
        ("Weather,,,, / Town,May,June,July,August", "Town,May,June,July,August"),
        ("Weather,,,,by Ida / Town,May,June,July,August", "Town,May,June,July,August"),
        ("Printed,2024-05-01,,, / Town,May,June,July,August", "Town,May,June,July,August"),
        ("Weather,Weather,Weather,Weather,Weather / Town,May,June,July,August", "Town,May,June,July,August"),
    ],
)
def test_a_header_may_have_several_rows(read, header, names):
    facts = read(f"{header} / Ulm,51,62,73,84 / Bonn,15,26,37,48")
    assert [fact.triple for fact in facts[:5]] == [
        ("Ulm", *cell) for cell in zip(names.split(","), ["Ulm", "51", "62", "73", "84"])
    ]
    assert len(facts) == 10


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Guest,Home, / ,Town,Street / Ida,Ulm,Elm Row / Jon,Bonn,Oak Way", "Guest,Home Town,Home Street"),
        ("Town,Rain,Rain / Town,May,June / Ulm,5,6 / Bonn,7,8", "Town,Rain May,Rain June"),
        ("guest,mail,mail,age / Ida,i@a.org,i@b.org,n/a / Jon,j@a.org,j@b.org,4", "guest,mail,mail 2,age"),
        ("guest,note,,town / Ida,late,paid,Ulm / Jon,early,owes,Bonn", "guest,note,column 3,town"),
        ("guest,fax,fax,fax 2 / Ida,1,2,3 / Jon,4,5,6", "guest,fax,fax 3,fax 2"),
        ("guest,,column 2,x / Ida,1,2,3 / Jon,4,5,6", "guest,column 2 2,column 2,x"),
    ],
)
def test_every_column_has_a_name_of_its_own(read, text, names):
    facts = read(text)
    assert (columns(facts), len(lines(facts))) == (names.split(","), 2)


STOCK = "item,shelf,count / Nail,top,14 / Bolt,low,5 / Hook,top,8"


@pytest.mark.parametrize(
    "below",
    [
        "Total,,27",
        "TOTAL:,-,27",
        ",,27",
        ",Sum,27",
        "Guztira,,27",
        " / 合計,,27",
        "Total,,31",
        "Total,,",
        "Total,,27 / Total,,54",
        "-----",
        "Counts exclude returns.",
        " / 返品と破損品は数えていません",
        "Total,,27 / Average,,9",
        "Guztira,,27 /  / * without returns",
        "Total,,27 / Checked by Ida",
        "* without returns",
        "(1) without returns,,",
        "Quelle: Lager",
        "Source: the count, in May",
        "Source:,the count",
        " / Iturria: biltegia",
        " / Counted on the first Monday / Ida",
        "All of these were counted by hand on the first Monday in May.",
    ],
)
def test_totals_and_notes_are_left_out_with_a_notice(read, caplog, below):
    assert tables(read(f"{STOCK} / {below}")) == {"stock": ["Nail", "Bolt", "Hook"]}
    assert "left out the" in caplog.text


@pytest.mark.parametrize(
    "below",
    [
        "Total,top,4",
        "Total,mid,27",
        "Total,,3",
        "Total Fix,,90",
        "Screw,,26",
        "Screw,low,27",
        "Screw",
        "Screw: brass",
        "Screw for use in hard wood",
        " / Screw,,",
        " / Brass Wood Screw,,",
        "Screw,mid,lots / Tack,side,1",
        " / Screw,low,3 / Tack,top,1",
        " / Screw,mid,n/a / Tack,top,1",
        " / Screw,mid,lots / Tack,side,1",
        " / Screw,mid, / Tack,side,",
        " / Brass / Screw,low,3 / Tack,top,1",
    ],
)
def test_a_row_that_is_only_odd_or_sparse_is_data(read, caplog, below):
    facts = read(f"{STOCK} / {below}")
    assert len(lines(facts)) == 3 + len([row for row in below.split(" / ") if row])
    assert ({fact.title for fact in facts}, caplog.text) == ({"stock"}, "")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("zone,item,n / N,Nail,1 / N,Bolt,2 / N,Osa,3 / S,Hook,4 / S,Tack,2 / S,Pin,9", [2, 3, 4, 5, 6, 7]),
        ("zone,item,n / N,Nail,1 / N,Bolt,2 / N,Subtotal,3 / S,Hook,4 / S,Subtotal,4 / Total,,7", [2, 3, 5]),
        ("zone,item,n / N,Nail,1 / N,Bolt,2 / N osa,,3 / S,Hook,4 / S,Tack,2 / S osa,,6 / Dena,,9", [2, 3, 5, 6]),
        ("item,n / Nail,1 / Bolt,2 / North total,3 / Hook,4 / Tack,2 / South total,6 / Total,9", [2, 3, 5, 6]),
        ("name,pin / Ana,1111 / Bo,2222 / Cy,3333", [2, 3, 4]),
        ("item,n / Nail,10 / Bolt,20 / Hook,30", [2, 3, 4]),
        ("item,n / Nail,1 / Bolt,2 / Hook,4 / Tack,7", [2, 3, 4, 5]),
        ("item,n / Nail,412 / Bolt,77 / Hook,130 / Guztira,619", [2, 3, 4]),
        ("item,n / Total,619 / Nail,412 / Bolt,77 / Hook,130", [3, 4, 5]),
        ("year,n / 2021,14 / 2022,5 / 2023,8 / Guztira,27", [2, 3, 4]),
        ("item;sum / Nail;1.200,50 € / Bolt;-0,25 € / Hook;800 € / Guztira;2.000,25 €", [2, 3, 4]),
        ('item,sum / Nail,"$1,200.50" / Bolt,($0.25) / Hook,$800 / Guztira,"$2,000.25"', [2, 3, 4]),
        ("n,item / 14,Nail / 5,Bolt / 8,Hook / 27,Total", [2, 3, 4]),
        ("item,n,price,sum / Nail,2,1.50,3 / Bolt,4,2.00,8 / ,,Subtotal,11 / ,,Tax,2.20 / ,,Total,13.20", [2, 3]),
        ("item,n,price,sum / Nail,2,15,30 / Bolt,4,20,80 / ,,Subtotal,110 / ,,GST 10%,11 / ,,Total due,121", [2, 3]),
        ("item,n,price,sum / Nail,2,16,32 / Bolt,4,20,80 / ,,Netto,112 / ,,MwSt,21 / ,,Brutto,133", [2, 3]),
        ("item,time / Nail,1:30 / Bolt,2:45 / Total,4:15", [2, 3]),
        ("item,share / Nail,33.3% / Bolt,33.3% / Hook,33.3% / Total,100.0%", [2, 3, 4]),
        ("item,n / Nail,412 / Bolt,77 / Hook,130 / Total,640", [2, 3, 4]),
        ("item,n / Nail, / Bolt, / Total,", [2, 3]),
        ("firm,staff / Shell,90 / Total,100 / Eni,30", [2, 3, 4]),
        ("firm,staff / Shell,90 / Eni,30 / Total,100", [2, 3, 4]),
    ],
)
def test_arithmetic_finds_totals(read, text, kept):
    assert lines(read(text)) == kept


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{STOCK} / ,, / van,driver,load / Red,Ida,700", {"stock": ["Nail", "Bolt", "Hook"], "van": ["Red"]}),
        (
            "Item,Shelf,Count / Nail,Top,4 /  / Van,Driver,Load / Red,Ida,700 / Blue,Jon,9",
            {"stock": ["Nail"], "Van": ["Red", "Blue"]},
        ),
        (
            f"Parts / {STOCK} / Total,,27 / * by hand /  / Vans /  / van,load / Red,700 / Blue,9 / Total,709",
            {"Parts": ["Nail", "Bolt", "Hook"], "Vans": ["Red", "Blue"]},
        ),
        (
            "van,load / Red,7 / Blue,9 /  / item,shelf,n,x,y / Nail,top,1,2,3 / Bolt,low,4,5,6 / Hook,top,1,1,1",
            {"stock": ["Red", "Blue"], "item": ["Nail", "Bolt", "Hook"]},
        ),
        (
            "May / item,shelf,n / Nail,top,1 /  / June / item,shelf,n / Nail,low,2",
            {"May": ["Nail"], "June": ["Nail"]},
        ),
        ("item,shelf,n / Nail,top,1 /  / item,shelf,n / Bolt,low,2", {"stock": ["Nail", "Bolt"]}),
        (
            "name,town,age / Ida,Ulm,3 / Jon,Bonn,4 /  / name,town,price / Inn,Ulm,70 / Spa,Kiel,90",
            {"stock": ["Ida", "Jon"], "name": ["Inn", "Spa"]},
        ),
        (
            "guest,town / Ida,Ulm / Jon,Bonn /  / hotel,owner / Inn,Kai / Spa,Lea",
            {"stock": ["Ida", "Jon"], "hotel": ["Inn", "Spa"]},
        ),
        ("Year,Guest,A,B,C / 2001,Ida,D,E,F /  / 2002,Jon,G,H,I / 2003,Kai,J,K,L", {"stock": ["Ida", "Jon", "Kai"]}),
        (f"{STOCK} / Vans / Van,Driver,Load / Red,Ida,700", {"stock": ["Nail", "Bolt", "Hook"], "Vans": ["Red"]}),
        (f"{STOCK} / van,driver,load / Red,Ida,700", {"stock": ["Nail", "Bolt", "Hook"], "van": ["Red"]}),
        (
            "Guest,Town / Ida,Ulm / Jon,Bonn /  / Hotel,Owner / Inn,Jon / Spa,Ida",
            {"stock": ["Ida", "Jon"], "Hotel": ["Inn", "Spa"]},
        ),
        ("Guest,Town / Ida,Ulm / Jon,Bonn /  / Kai,Kiel / Lea,Jena", {"stock": ["Ida", "Jon", "Kai", "Lea"]}),
        (
            "Guest,Town / East / Ida,Ulm / Jon,Bonn /  / West / Kai,Kiel / Lea,Jena",
            {"stock": ["Ida", "Jon", "Kai", "Lea"]},
        ),
        (
            f"{STOCK} /  / ,Load,,Trips, / Van,May,June,May,June / Red,1,2,3,4 / Blue,5,6,7,9",
            {"stock": ["Nail", "Bolt", "Hook"], "Van": ["Red", "Blue"]},
        ),
        (f"Account,1234 / Branch,Ulm /  / {STOCK}", {"stock": ["Nail", "Bolt", "Hook"]}),
        (
            "Parts,,,Vans, / item,n,,van,load / Nail,1,,Red,700 / Bolt,2,,Blue,9 / Hook,4,,,",
            {"Parts": ["Nail", "Bolt", "Hook"], "Vans": ["Red", "Blue"]},
        ),
        ("item,n,,van,load / Nail,1,,Red,700 / Bolt,2,,Blue,9", {"stock": ["Nail", "Bolt"], "van": ["Red", "Blue"]}),
        (
            "item,n,,van,load / Nail,1,,Red,700 / Bolt,2,,Blue,9 /  / guest,age,town,room,fee / Ida,3,Ulm,1,5",
            {"stock": ["Nail", "Bolt"], "van": ["Red", "Blue"], "guest": ["Ida"]},
        ),
        ("guest,age,,mail,fax / Ida,3,,i@a.org,1 / Jon,4,,j@a.org,2", {"stock": ["Ida", "Jon"]}),
        ("guest,town,,host,bond / Ida,Ulm,,Kai,son / Jon,Bonn,,Lea,aunt", {"stock": ["Ida", "Jon"]}),
        (
            "guest,town,,,van,hue / Ida,Ulm,,,Max,red / Jon,Bonn,,,Rex,tan",
            {"stock": ["Ida", "Jon"], "van": ["Max", "Rex"]},
        ),
        ("rank,name,,club,goals / 1,Ida,,Reds,9 / 2,Jon,,Blues,7", {"stock": ["Ida", "Jon"]}),
        (
            "team,coach,,van,load / Ants,Ida,,Red,7 / Bees,Jon,,Blue,9",
            {"stock": ["Ants", "Bees"], "van": ["Red", "Blue"]},
        ),
        ("item,shelf,,May,June / Nail,top,,1,2 / Bolt,low,,3,4", {"stock": ["Nail", "Bolt"]}),
        ("item,,May,June,,July,August / Nail,,1,2,,5,6 / Bolt,,3,4,,7,8", {"stock": ["Nail", "Bolt"]}),
    ],
)
def test_several_tables_in_one_grid(read, text, expected):
    assert tables(read(text)) == expected


@pytest.mark.parametrize(
    ("body", "sections"),
    [
        ("Iron / Nail,top,1 / Bolt,low,2 / Brass / Hook,top,4", ["Iron", "Iron", "Brass"]),
        ("Iron / Nail,top,1 / Bolt,low,2 / item,shelf,n / Brass / Hook,top,4", ["Iron", "Iron", "Brass"]),
        ("Iron / Nail,,1 / Bolt,,2 / Subtotal,,3 / Brass / Hook,,4 / Subtotal,,4", ["Iron", "Iron", "Brass"]),
        ("Iron / Nail,,1 / Bolt,,2 /  / Brass / Small / Hook,,4", ["Iron", "Iron", "Brass Small"]),
        ("Nail,top,1 / Bolt,low,2 / Brass: / Hook,top,4", [None, None, "Brass"]),
        ("Nail,top,1 / Bolt,low,2 / Brass,Brass,Brass / Hook,top,4", [None, None, "Brass"]),
    ],
)
def test_a_heading_among_the_rows_is_a_value_of_those_under_it(read, caplog, body, sections):
    facts = read(f"item,shelf,n / {body}")
    found = {fact.triple[0]: fact.triple[2] for fact in facts if fact.triple[1] == "section"}
    assert tables(facts) == {"stock": ["Nail", "Bolt", "Hook"]}
    assert [found.get(name) for name in ("Nail", "Bolt", "Hook")] == sections
    assert '"section"' in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "item,shelf,n / Pin / Nail,top,1 / Bolt,low,2",
        "item,shelf,n / Nail,top,1 / Pin / Bolt,low,2 / Hook,top,4 / Tack / Peg,low,6",
        "item,shelf,n / Pin / Nail,top,1 / Bolt,,2 / Tack / Hook,top,4",
        "item,shelf,n / Pin / Nail,top,1 / Bolt,low,2 / Hook,top,4 / Tack",
        "Lunch,Supper,Bed,Bus / yes,no,no,yes / yes,yes,yes,yes / no,no,yes,no",
        "item,n / Pin, / Nail,1 / Bolt,2 / Tack, / Hook,4 / Peg,6",
    ],
)
def test_a_row_that_has_only_its_name_is_no_heading(read, text):
    assert len(lines(read(text))) == text.count(" / ")


@pytest.mark.parametrize(
    ("text", "first_line"),
    [
        ("03/01/2024,-9.50,,Bakery / 04/01/2024,120.00,,Wages / 05/01/2024,-3.10,,Bus", 1),
        ("Ida,31,Ulm,red / Jon,45,Bonn,blue", 1),
        ("1,Ida,Ulm,31 / 2,Jon,Bonn,45", 1),
        ("shoe,38,40,42 / Clog,3,4,1 / Boot,0,2,2", 2),
        ("team,1,2,3,result / Ants,7,0,3,won / Bees,3,3,0,lost", 2),
        ("town,2024 / Ulm,1980 / Bonn,2011", 2),
        ("item,31.12.24 / Nail,3 / Bolt,4", 2),
        ("item,24h / Nail,3 / Bolt,4", 2),
        ("item,0 / Nail,3 / Bolt,4", 2),
    ],
)
def test_a_table_without_a_header_keeps_its_first_row(read, caplog, text, first_line):
    assert lines(read(text))[0] == first_line
    assert ("found no header" in caplog.text) == (first_line == 1)


def test_a_named_format_says_that_there_is_a_header(read, tmp_path):
    read("item,5 / Nail,3 / Bolt,4")
    assert columns(read_facts(tmp_path / "stock.csv", "table")) == ["item", "5"]


def test_a_survey_repeats_the_label_of_a_ticked_choice(read):
    facts = read("Guest,Meals,,Age / ,Lunch,Supper,Years / Ida,Lunch,Supper,34 / Jon,Lunch,,51")
    assert (columns(facts), lines(facts)) == (["Guest", "Meals Lunch", "Meals Supper", "Age Years"], [3, 4])


def test_blank_rows_do_not_split_triples(read):
    facts = read("Up,made_by,Pixar / Up,made_in,2009 /  / Heat,made_by,Fox / Heat,shot_in,Los Angeles")
    assert [fact.title for fact in facts] == [None] * 4


@pytest.mark.parametrize(
    "text",
    [
        "Year,Play,Part,Notes / 1999,Hamlet,Ghost, / 1999,Faust,Devil,",
        "#,Post,Holder / ,Elected, / 1,Mayor,Ida Roe / 2,Clerk,Jon Poe",
        "Who,,How much / item,shelf,n / Nail,top,1 / Bolt,top,2",
        "#,Firm,# of staff / 1,Acme,90 / 2,Bolt Works,70",
    ],
)
def test_a_sparse_table_is_not_broken_triples(read, text):
    assert {fact.title for fact in read(text)} == {"stock"}


@pytest.mark.parametrize("length", [*range(96, 104), 149, 150, 333])
def test_a_long_file_is_laid_out_as_a_short_one(read, monkeypatch, length):
    monkeypatch.setattr(grids, "BATCH", 100)
    parts = " / ".join(f"Part {n},top,{n % 7 + 1}" for n in range(length))
    total = sum(n % 7 + 1 for n in range(length))
    facts = read(f"item,shelf,n / {parts} / Guztira,,{total} / * by hand /  / Vans / van,load / Red,7 / Blue,9")
    assert tables(facts) == {"stock": [f"Part {n}" for n in range(length)], "Vans": ["Red", "Blue"]}


def test_subtotals_are_left_out_all_through_a_long_file(read, monkeypatch):
    monkeypatch.setattr(grids, "BATCH", 100)
    groups = [[f"Part {group}-{n},top,{n + 1}" for n in range(6)] + ["Subtotal,,21"] for group in range(60)]
    facts = read(" / ".join(["item,shelf,n", *sum(groups, []), f"Total,,{21 * 60}"]))
    assert tables(facts) == {"stock": [f"Part {group}-{n}" for group in range(60) for n in range(6)]}


def test_rows_from_a_document_may_share_a_line():
    rows = [["", "Rain", ""], ["Town", "May", "June"], ["Ulm", "51", "62"], ["Bonn", "15", "26"], ["Total", "66", "88"]]
    facts = grids.read_grid([(7, cells) for cells in rows], "a.pdf", "Weather", "table", padded=True)
    assert [fact.text for fact in facts if "June" in fact.text] == ["Ulm | Rain June | 62", "Bonn | Rain June | 26"]
