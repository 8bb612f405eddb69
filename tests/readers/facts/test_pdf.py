import pytest

import kvmemnet
from kvmemnet.readers import read_facts
from tests.pdfs import check_box, field, lines, pdf, table, text

BOATS = [["Boat", "Length", "Skipper"], ["Petrel", "12 m", "Ola Berg"], ["Tern", "9 m", "Ivo Sand"]]


@pytest.fixture
def read(tmp_path):
    def read(*pages, **options):
        (tmp_path / "a.pdf").write_bytes(pdf(*pages, **options))
        return read_facts(tmp_path / "a.pdf")

    return read


def cells(facts):
    return [fact.triple for fact in facts if fact.triple and fact.triple[0] != fact.triple[2]]


def texts(facts):
    return [fact.text for fact in facts]


@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_is_read_under_its_caption(read, ruled):
    facts = read(text(50, 180, "Table 2: Fleet") + table(BOATS, ruled=ruled) + lines(["Both sail in May."], 270))
    assert cells(facts) == [
        ("Petrel", "Length", "12 m"),
        ("Petrel", "Skipper", "Ola Berg"),
        ("Tern", "Length", "9 m"),
        ("Tern", "Skipper", "Ivo Sand"),
    ]
    assert {fact.title for fact in facts if fact.triple} == {"Fleet"}
    assert len({fact.row_key for fact in facts if fact.triple}) == 2
    assert {fact.line for fact in facts} == {1} and facts[-1].text == "Both sail in May."


@pytest.mark.parametrize("ruled", [False, True])
def test_wrapped_and_empty_cells_keep_their_places(read, ruled):
    rows = [BOATS[0], ["Storm\nPetrel", "", "Ola Berg of\nNorth Quay"], BOATS[2]]
    assert cells(read(table(rows, step=32, ruled=ruled))) == [
        ("Storm Petrel", "Skipper", "Ola Berg of North Quay"),
        ("Tern", "Length", "9 m"),
        ("Tern", "Skipper", "Ivo Sand"),
    ]


@pytest.mark.parametrize("ruled", [False, True])
@pytest.mark.parametrize("header", [[], BOATS[:1]])
@pytest.mark.parametrize("more", [[], [["Gull", "8 m", "Eli Rand"]]])
def test_a_table_goes_on_over_a_page(read, ruled, header, more):
    first = table(BOATS, 700, ruled=ruled) + text(300, 780, "1")
    second = table([*header, ["Skua", "7 m", "Una Holt"], *more], 60, ruled=ruled) + text(300, 780, "2")
    facts = read(first, second)
    assert all(fact.triple for fact in facts) and len({fact.title for fact in facts}) == 1
    assert [fact.line for fact in facts if fact.triple == ("Skua", "Length", "7 m")] == [2]


def test_rows_that_read_like_prose_are_still_divided(read):
    rows = [
        ["Sign", "What to do"],
        ["smoke from the hatch", "turn off the fuel"],
        ["water in the bilge", "start the pump"],
    ]
    assert cells(read(table([[*row, port] for row, port in zip(rows, ["Port", "a", "b"])])))[0] == (
        "smoke from the hatch",
        "What to do",
        "turn off the fuel",
    )


def test_a_header_in_two_rows(read):
    groups = text(205, 184, "Spring") + text(425, 184, "Autumn")
    rows = [["Boat", "Trips", "Catch", "Trips", "Catch"], ["Tern", "1", "2", "3", "4"], ["Skua", "5", "6", "7", "8"]]
    assert ("Skua", "Autumn Trips", "7") in cells(read(groups + table(rows)))


def test_a_list_is_no_table(read):
    items = ["Check the ropes", "Fill the tank", "Call the harbour"]
    drawn = "".join(text(50, 200 + 14 * n, f"{n}.") + text(80, 200 + 14 * n, item) for n, item in enumerate(items, 1))
    assert texts(read(drawn)) == items


@pytest.mark.parametrize(
    "margin",
    [
        lambda n: text(300, 770, str(n)),
        lambda n: text(300, 770, f"- {n + 40} -"),
        lambda n: text(300, 40, ["i", "ii", "iii"][n - 1]),
        lambda n: text(300, 770, f"Page {n} of 3"),
        lambda n: text(300, 770, f"Seite {n} von 3"),
        lambda n: text(300, 770, f"{n} | P a g e"),
        lambda n: text(50, 770, "Harbour board") + text(500, 770, f"{n}/3"),
        lambda n: text(50, 40, f"Harbour report 2031 - {n}"),
        lambda n: text(50, 40, ["Tides", "Boats", "Fees"][n - 1]) + text(540, 40, str(n + 6)),
        lambda n: text(50, 30, "Harbour board") + text(50, 42, "Draft of 3 May") + text(50, 770, "Not for sale."),
    ],
)
@pytest.mark.parametrize("drawn_first", [False, True])
def test_margins_never_become_facts_or_join_sentences(read, margin, drawn_first):
    bodies = [
        lines(["The harbour was dredged last winter, and the work was paid for by a loan from"], 700),
        lines(["Northern Mutual. It is deep."], 100),
        lines(["Fees are due in May."], 100),
    ]
    pages = [margin(n) + body if drawn_first else body + margin(n) for n, body in enumerate(bodies, 1)]
    assert [(fact.line, fact.text) for fact in read(*pages)] == [
        (1, "The harbour was dredged last winter, and the work was paid for by a loan from Northern Mutual."),
        (2, "It is deep."),
        (3, "Fees are due in May."),
    ]


def test_what_only_resembles_a_margin_is_kept(read):
    pages = [lines([f"Boat {name}", f"It has {crew} crew."], 50) for name, crew in [("Tern", 4), ("Skua", 5)]]
    totals = [text(50, 750, f"Total {amount}") for amount in (40, 75)]
    assert texts(read(*map("".join, zip(pages, totals)))) == [
        *["Boat Tern", "It has 4 crew.", "Total 40"],
        *["Boat Skua", "It has 5 crew.", "Total 75"],
    ]


def test_a_value_at_the_end_of_a_short_page_is_kept(read):
    assert texts(read(text(50, 200, "Fee") + text(50, 240, "450"))) == ["Fee", "450"]


def test_references_are_left_out_up_to_the_next_heading(read, caplog):
    works = ["[1] Berg, O. The quay is 90 metres long. Tide Press, 2004.", "[2] Sand, I. Deep water. Quays 4,", "2011."]
    page = lines(["The quay is old."], 150) + text(50, 180, "7 References", 14) + lines(works)
    appendix = text(50, 260, "Appendix A", 14) + lines(["It was built in 1890."], 280)
    assert texts(read(page + appendix)) == ["The quay is old.", "Appendix A", "It was built in 1890."]
    assert "references on page 1" in caplog.text


def test_referees_are_no_bibliography(read):
    facts = read(text(50, 180, "References", 14) + lines(["Ola Berg, Harbour master since 2011, ola@example.org"]))
    assert "Ola Berg" in facts[-1].text


def test_dots_lead_to_a_page_or_to_a_value(read):
    contents = lines([f"{name} .......... {page}" for name, page in [("Tides", 1), ("Boats", 2), ("Fees", 2)]])
    assert texts(read(contents, lines(["Mooring .......... 40"], 300))) == ["Mooring: 40"]


def test_fields_are_read_with_their_printed_labels(read):
    page = (
        text(50, 100, "Boat name: __________")
        + text(50, 130, "Home port")
        + text(50, 180, "Berth:")
        + text(70, 210, "Needs power")
        + text(70, 230, "Needs water")
        + text(50, 260, "Insurer:")
        + text(50, 290, "PIN:")
        + text(50, 330, "Send this to the office.")
    )
    fields = [
        field("/Tx", "f1", 105, 100, V="Storm Petrel"),
        field("/Tx", "f2", 50, 145, V="Tromsø"),
        field("/Ch", "f3", 105, 180, V="n", Ff=1 << 17, Opt=[["s", "South quay"], ["n", "North quay"]]),
        check_box("f4", 50, 210, ticked=True),
        check_box("f5", 50, 230, ticked=False),
        field("/Tx", "f6", 105, 260),
        field("/Tx", "f7", 105, 290, V="4711", Ff=1 << 13),
        field("/Tx", "form.hull_colour[0]", 300, 500, V="red"),
    ]
    assert texts(read(page, fields=fields)) == [
        "Boat name: Storm Petrel",
        "Home port: Tromsø",
        "Berth: North quay",
        "Needs power: yes",
        "Needs water: no",
        "PIN:",
        "Send this to the office.",
        "hull colour: red",
    ]


def test_an_answer_stops_at_the_end_of_its_field(tmp_path):
    page = text(50, 70, "Mooring request") + text(50, 100, "Owner name:") + text(50, 130, "Berth number:")
    fields = [field("/Tx", "a", 130, 100, V="Una Holt"), field("/Tx", "b", 130, 130, V="17")]
    (tmp_path / "a.pdf").write_bytes(pdf(page, fields=fields))
    qa = kvmemnet.load(memory=tmp_path / "a.pdf")
    assert [qa.ask(f"What is the {label}?").answers for label in ("owner name", "berth number")] == [
        ["Una Holt"],
        ["17"],
    ]


def test_a_group_of_buttons_gives_the_chosen_one(read):
    page = text(50, 100, "Rig:") + text(120, 100, "Sloop") + text(220, 100, "Ketch")
    buttons = [
        field("/Btn", "rig", x, 100, 12, Ff=1 << 15, V="/1", AS=state, AP={"N": {on: {}, "Off": {}}})
        for x, on, state in [(104, "0", "/Off"), (204, "1", "/1")]
    ]
    assert texts(read(page, fields=buttons)) == ["Rig: Ketch"]


def test_an_invoice(read):
    address = table([["Ola Berg", "", "Invoice: 12"], ["Quay Road", "", "Terms: 7 days"], ["Wick", "", "Ref: B4"]], 130)
    items = [["Item", "Hours", "Rate", "Sum"], ["Tow", "2", "40", "80"], ["Lift", "1", "55", "55"]]
    sums = [["", "", "Net", "135"], ["", "", "Tax", "27"], ["", "", "To pay", "162"]]
    facts = read(address + table(items + sums, 260))
    assert {row for row, _, _ in cells(facts)} == {"Tow", "Lift"}
    assert {"Quay Road", "Terms: 7 days", "Lift | Rate | 55", "To pay Sum: 162"} <= set(texts(facts))


def test_a_table_may_open_the_second_column(read):
    rows = "".join(text(330 + 80 * x, 150 + 16 * y, cell) for y, row in enumerate(BOATS) for x, cell in enumerate(row))
    assert ("Tern", "Length", "9 m") in cells(read(lines(["The quay is old."], 600) + rows))


def test_referees_with_years_and_no_address_are_kept(read):
    referees = ["Ola Berg, Harbour master since 2011", "Ivo Sand, Skipper 2015-2019"]
    assert "Ivo Sand" in texts(read(text(50, 180, "References", 14) + lines(referees)))[-1]


def test_a_compound_keeps_its_hyphen_at_a_line_end(read):
    facts = read(
        lines(
            ["The north-facing quay is colder than the south-", "facing one, so it is rarely used in the win-", "ter."]
        )
    )
    assert texts(facts) == [
        "The north-facing quay is colder than the south-facing one, so it is rarely used in the winter."
    ]
