import zipfile

import pytest

from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts
from kvmemnet.readers.facts.documents import word

NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style=""):
    return f"<w:p><w:pPr>{style and f'<w:pStyle w:val={style!r}/>'}</w:pPr>{''.join(runs)}</w:p>"


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(run(text))}</w:tc>"


@pytest.fixture
def read(tmp_path):
    def read(*body, **parts):
        with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as packed:
            packed.writestr("[Content_Types].xml", "<Types/>")
            packed.writestr(
                "word/document.xml", f"<w:document {NAMESPACE}><w:body>{''.join(body)}</w:body></w:document>"
            )
            for name, content in parts.items():
                packed.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACE}>{content}</w:{name}>")
        return [(fact.title, fact.line, fact.text) for fact in read_facts(tmp_path / "a.docx")]

    return read


def test_headings_paragraphs_and_footnotes(read):
    facts = read(
        paragraph(run("Gezeiten"), style="berschrift1"),
        paragraph(),
        paragraph(run("It is de"), run("ep."), '<w:r><w:footnoteReference w:id="2"/></w:r>', run(" It is cold.")),
        paragraph(run("Ropes")),
        paragraph(run("Fenders")),
        styles='<w:style w:type="paragraph" w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>',
        footnotes=f'<w:footnote w:id="2">{paragraph(run("Not at low tide."))}</w:footnote>',
    )
    expected = [(2, "It is deep."), (2, "It is cold."), (2, "Not at low tide."), (3, "Ropes"), (4, "Fenders")]
    assert facts == [("Gezeiten", *fact) for fact in expected]


def test_only_what_the_page_shows_is_read(read):
    changed = "<w:del><w:r><w:delText>40</w:delText></w:r></w:del>" + f"<w:ins>{run('45')}</w:ins>"
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    facts = read(
        paragraph(run("The fee is "), changed, run(" or 50", "<w:vanish/>"), run(".")),
        paragraph(run("Pay "), f'<w:fldSimple w:instr="MERGEFIELD x">{run("Ola")}</w:fldSimple>', run(".")),
        control.format("", paragraph(run("The berth is B4."))),
        control.format("<w:showingPlcHdr/>", paragraph(run("Click to enter text."))),
        paragraph(f"<w:r><w:drawing><w:txbxContent>{paragraph(run('No fires.'))}</w:txbxContent></w:drawing></w:r>"),
    )
    assert [text for *_, text in facts] == ["The fee is 45.", "Pay Ola.", "The berth is B4.", "No fires."]


def test_a_table_with_merged_cells(read):
    rows = [
        cell("Boat") + cell("Port") + cell("Crew"),
        cell("Tern") + cell("Wick", '<w:vMerge w:val="restart"/>') + cell("4"),
        cell("Skua") + cell("", "<w:vMerge/>") + cell("5"),
    ]
    facts = read(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>")
    assert [text for *_, text in facts[-2:]] == ["Skua | Port | Wick", "Skua | Crew | 5"]


def test_a_pasted_email_is_joined_again(read):
    lines = ["The harbour was dredged last winter, and the work was paid", "for by a loan. It is deep now."]
    assert read(*(paragraph(run(line)) for line in lines)) == [
        ("a", 1, "The harbour was dredged last winter, and the work was paid for by a loan."),
        ("a", 2, "It is deep now."),
    ]


def test_bombs_and_damage_are_refused(read, monkeypatch):
    with pytest.raises(InputError, match="damaged Word document"):
        read("<w:p>")
    monkeypatch.setattr(word, "MAX_ELEMENTS", 100)
    with pytest.raises(InputError, match="100 XML elements"):
        read("<w:p/>" * 200)
    monkeypatch.setattr("kvmemnet.system.limits.FREE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(" " * 5_000_000)


def test_a_letterhead_is_read_and_a_running_head_is_not(read, caplog):
    body, head = paragraph(run("It is deep.")), paragraph(run("Wick Harbour Trust"))
    assert [text for *_, text in read(body, header1=head)] == ["Wick Harbour Trust", "It is deep."]
    number = paragraph(run("Page "), f'<w:fldSimple w:instr=" PAGE ">{run("1")}</w:fldSimple>')
    assert [text for *_, text in read(body, header1=head, footer1=number)] == ["It is deep."]
    assert "running heads and feet: 'Wick Harbour Trust'" in caplog.text
