"""Tables inside documents, from the file to the answer."""

import pytest

import kvmemnet
from kvmemnet.errors import InputError
from kvmemnet.memory.prose.document_rows import as_text
from kvmemnet.readers import read_facts
from kvmemnet.readers.facts.documents.html import read_html
from kvmemnet.readers.facts.documents.plain import read_markdown

GUIDE = """# Harbour

The harbour was built in 1890. Ola Berg sails on Tuesdays.

## Boats

| Boat | Length | Skipper | Notes |
|---|---|---|---|
| Petrel | 12 m | Ola Berg | Must be booked through Greta Holm |
| Tern | 9 m | Ivo Sand | Is laid up until the end of March |
| Skua | 7 m | Una Holt | |
"""


def html(*rows, start="<table>"):
    return list(read_html(f"{start}{''.join(f'<tr>{row}' for row in rows)}</table>", "a.html", "a"))


def cells(facts):
    return [fact.triple for fact in facts if fact.triple and fact.triple[0] != fact.triple[2]]


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    path = tmp_path_factory.mktemp("guide") / "guide.md"
    path.write_text(GUIDE)
    return path


@pytest.fixture(scope="module")
def qa(guide):
    return kvmemnet.load(memory=guide)


def test_cells_cite_their_line_under_the_heading(guide):
    [fact] = [fact for fact in read_facts(guide) if fact.triple == ("Tern", "Length", "9 m")]
    assert (fact.title, fact.line) == ("Boats", 10)


def test_rows_on_one_line_with_no_th_are_told_apart():
    facts = html("<td>Boat<td>Crew", "<td>Tern<td>4", "<td>Skua<td>5")
    assert cells(facts) == [("Tern", "Crew", "4"), ("Skua", "Crew", "5")]
    assert {fact.line for fact in facts} == {1} and len({fact.row_key for fact in facts}) == 2


def test_merged_cells_and_a_caption():
    facts = html(
        "<th rowspan=2>Boat<th rowspan=2>Port<th colspan=2>Catch",
        "<th>May<th>June",
        "<td>Tern<td rowspan=2>Wick<td>4<td>5",
        "<td>Skua<td colspan=2>none",
        start="<h1>Harbour</h1><table><caption>Table 1: Landings</caption>",
    )
    assert cells(facts) == [
        *[("Tern", "Port", "Wick"), ("Tern", "Catch May", "4"), ("Tern", "Catch June", "5")],
        *[("Skua", "Port", "Wick"), ("Skua", "Catch May", "none"), ("Skua", "Catch June", "none")],
    ]
    assert facts[-1].title == "Landings"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["<td>Port<td>Wick", "<td>Crew<td>4", "<td>Rig<td>Ketch"], ["Port: Wick", "Crew: 4", "Rig: Ketch"]),
        (["<th>Crew:<td>4", "<th>Berths:<td>6", "<th>Masts:<td>2"], ["Crew: 4", "Berths: 6", "Masts: 2"]),
        (["<td>Tern<td>4<td>Wick", "<td>Skua<td>5<td>Oban"], ["Tern | 4 | Wick", "Skua | 5 | Oban"]),
        (["<td>It is old. It leaks.", "<td>Bail often."], ["It is old.", "It leaks.", "Bail often."]),
        (
            ["<td>Menu<td><h2>News</h2>It is old. It leaks.", "<td>a<td>b"],
            ["Menu", "It is old.", "It leaks.", "a", "b"],
        ),
    ],
)
def test_a_table_with_no_header_is_sentences(rows, expected):
    assert [(fact.text, fact.triple) for fact in html(*rows)] == [(text, None) for text in expected]


def test_a_table_inside_a_layout_is_read():
    inner = "<table><tr><th>Boat<th>Port<tr><td>Tern<td>Wick<tr><td>Skua<td>Oban</table>"
    assert cells(html(f"<td>Welcome.<td>{inner}")) == [("Tern", "Port", "Wick"), ("Skua", "Port", "Oban")]


def test_a_total_or_a_note_is_still_said():
    rows = ["<th>Boat<th>Crew", "<td>Tern<td>4", "<td>Skua<td>5", "<td>Total<td>9", "<td colspan=2>Counted in May"]
    said = " ".join(fact.text for fact in html(*rows))
    assert "9" in said and "Counted in May" in said


def test_two_tables_under_one_heading_stay_apart():
    table = "| Boat | Crew |\n|--|--|\n| Tern | 4 |\n\n"
    assert {fact.title for fact in read_markdown(f"# Crews\n{table}{table}", "a.md", "a")} == {"Crews", "Crews 2"}


def test_as_a_document_rows_stay_sentences():
    facts = list(read_markdown(GUIDE, "a.md", "a", "document"))
    assert (facts[-1].text, facts[-1].kind, facts[-1].line) == ("Skua | 7 m | Una Holt", "document", 11)


def test_huge_spans_are_refused():
    with pytest.raises(InputError, match="1,000,000 places"):
        html("<td colspan=1000 rowspan=0>a" * 5, *["<td>b<td>c"] * 2000)


@pytest.mark.parametrize(
    ("question", "answers", "line"),
    [
        ("What is the length of the Tern?", ["9 m"], 10),
        ("How many boats are there?", ["3"], 9),
        ("Who must the Petrel be booked through?", ["Greta Holm"], 9),
        ("When does Ola Berg sail?", ["Tuesdays"], 3),
        ("When was the harbour built?", ["1890"], 3),
    ],
)
def test_tables_and_prose_each_answer_their_own_questions(qa, guide, question, answers, line):
    answer = qa.ask(question)
    assert answer.answers == answers
    assert answer.evidence[0].line == line and set(answer.evidence) <= set(read_facts(guide))


@pytest.mark.parametrize("question", ["What is the price of the Tern?", "What is the length of the Gannet?"])
def test_a_missing_column_or_row_is_not_answered_from_another(qa, question):
    assert qa.ask(question).answers == []


def test_a_forgotten_cell_is_in_no_row(guide):
    qa = kvmemnet.load(memory=guide)
    qa.memory.forget(next(id for id, fact in qa.memory.numbered() if "Greta" in fact.text))
    assert "Greta" not in str(qa.ask("Who must the Petrel be booked through?", explain=True))


def test_a_named_model_still_reads_the_document(tmp_path):
    (tmp_path / "a.md").write_text(f"Ana went to the attic.\n\n{GUIDE}")
    qa = kvmemnet.load("stories", memory=tmp_path / "a.md")
    assert qa.ask("Where is Ana?").answers == ["attic"]
    qa.read(tmp_path / "a.md")


def test_training_sees_only_sentences(guide):
    facts = as_text(read_facts(guide))
    assert {fact.kind for fact in facts} == {"document"}
    assert "Skua | 7 m | Una Holt" in [fact.text for fact in facts]


TYPED = {
    "simple": "  Boat        Crew Port\n  --------- ------ --------\n  Tern           4 Old Wick\n  Skua           5\n",
    "wrapped": "------------------\nBoat  Crew Port\n----- ---- -------\nTern  4    Old\n           Wick\n\nSkua  5\n"
    "------------------\n",
}


@pytest.mark.parametrize("suffix", [".md", ".txt"])
@pytest.mark.parametrize("form", TYPED)
def test_columns_over_dashes_are_a_table(tmp_path, form, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text(f"It is calm.\n\n{TYPED[form]}\nIt is late.\n")
    facts = read_facts(path)
    assert cells(facts) == [("Tern", "Crew", "4"), ("Tern", "Port", "Old Wick"), ("Skua", "Crew", "5")]
    assert (facts[0].text, facts[-1].text) == ("It is calm.", "It is late.")
    assert facts[-1].line == path.read_text().count("\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"```\n{TYPED['simple']}```\n"),
        ("a.txt", "It is agreed.\n\n--------   --------\nOla Berg   Ivo Sand\nOwner      Buyer\n"),
        ("a.txt", "Harbour rules\n------- -----\nNobody may swim here.\n"),
    ],
)
def test_other_dashes_make_no_table(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not any(fact.triple for fact in read_facts(tmp_path / name))


@pytest.mark.parametrize("tag", ["th", "td"])
def test_figures_may_name_the_parts_of_a_merged_heading(tag):
    header = [f"<{tag} rowspan=2>Boat<{tag} colspan=2>Fee", f"<{tag}>10 m<{tag}>20 m"]
    assert cells(html(*header, "<td>Tern<td>4<td>7")) == [("Tern", "Fee 10 m", "4"), ("Tern", "Fee 20 m", "7")]


def test_a_year_is_not_answered_from_another(tmp_path):
    (tmp_path / "a.md").write_text("| Fish | 2023 | 2024 |\n|--|--|--|\n| Cod | 61 | |\n| Ling | 17 | 29 |\n")
    qa = kvmemnet.load(memory=tmp_path / "a.md")
    assert qa.ask("What was cod in 2024?").answers == []
    assert qa.ask("What was ling in 2024?").answers == ["29"]
