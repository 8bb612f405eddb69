"""A Word document's blocks. A line is a paragraph's position, from 1, in which empty paragraphs do not count."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from kvmemnet.errors import InputError
from kvmemnet.readers.facts.documents.blocks import Block, Cell, Heading, Passage, Table, TableRow, passage
from kvmemnet.readers.facts.documents.outline import read_blocks
from kvmemnet.readers.facts.documents.tables import table_or_prose
from kvmemnet.readers.files import File, clean, listed, notice, one_line, refusing
from kvmemnet.records import Fact

MAX_ELEMENTS = 1_000_000  # of XML, once formatting is dropped; mammoth needs about a kilobyte for each
_MAX_TAGS = 10 * MAX_ELEMENTS  # before that
_ONE_PAGE = 3000  # characters
_MARGIN_PART = re.compile(r"word/(?:header|footer)\d*\.xml")
_PAGE_FIELD = re.compile(r"\bPAGE\b")
_HEADING = re.compile(r"(?i)heading ?\d?|title")  # Word stores its own styles' names in English
_CONTENTS = re.compile(r"(?i)(toc|contents) ?(\d|heading)|table of figures")
_ON = "[not(@w:val='0' or @w:val='false' or @w:val='off')]"
_UNSEEN = f"//w:r[w:rPr/w:vanish{_ON}] | //w:sdt[w:sdtPr/w:showingPlcHdr{_ON}]/w:sdtContent//w:r"
_FORMATTING = (
    "//w:r/w:rPr/*[not(self::w:b or self::w:vertAlign)] | //w:proofErr | //w:tblPr"
    " | //w:p/w:pPr/*[not(self::w:pStyle or self::w:numPr or self::w:rPr[w:del])]"
    " | //w:tcPr/*[not(self::w:gridSpan or self::w:vMerge)] | //w:bookmarkStart | //w:bookmarkEnd"
)


def read_docx(file: File, title: str, format: str | None = None) -> Iterator[Fact]:
    import mammoth.docx  # needed for no other format

    file.check_whole()
    with refusing(file.source, "is a damaged Word document"):
        prepared = _prepared(file)
        document = mammoth.docx.read(prepared).value
        blocks = _Body(document.notes).blocks(document.children)
        margins, numbered = _margins(prepared)
    # As in a PDF, what runs from page to page is left out, and a letter's one head is read.
    if not numbered and len(Cell(blocks).text) <= _ONE_PAGE:
        blocks = [*(passage(1, text) for text in margins), *blocks]
    elif margins:
        notice(file.source, f"left out the running heads and feet: {listed(map(repr, margins), 3)}")
    if document.comments:
        notice(file.source, "left out the comments in its margin")
    return read_blocks(blocks, file.source, title, format)


def _prepared(file: File) -> io.BytesIO:
    """A copy of the document's XML, without its pictures, and with its text where mammoth looks for it."""
    from lxml import etree

    copy, tags, elements = io.BytesIO(), 0, 0
    too_large = InputError(f"holds over {MAX_ELEMENTS:,} XML elements; split it into several files", file.source)
    with zipfile.ZipFile(file.data) as packed, zipfile.ZipFile(copy, "w") as unpacked:
        parts = [part for part in packed.infolist() if part.filename.endswith((".xml", ".rels"))]
        file.check_unpacked(sum(part.file_size for part in parts))
        for part in parts:
            with packed.open(part) as stream:
                content = stream.read(part.file_size)
            if (tags := tags + content.count(b"<")) > _MAX_TAGS:
                raise too_large
            if b"wordprocessingml" in content:
                root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
                _simplify(root)
                if (elements := elements + sum(1 for _ in root.iter())) > MAX_ELEMENTS:
                    raise too_large
                content = etree.tostring(root)
            unpacked.writestr(part.filename, content)
    return copy


def _margins(prepared: io.BytesIO) -> tuple[list[str], bool]:
    """The paragraphs of the heads and feet, which mammoth does not read, and whether the pages are numbered there."""
    from lxml import etree

    texts, numbered = [], False
    with zipfile.ZipFile(prepared) as packed:
        for name in filter(_MARGIN_PART.fullmatch, packed.namelist()):
            root = etree.fromstring(packed.read(name), etree.XMLParser(resolve_entities=False))
            for paragraph in root.iter("{*}p"):
                if _PAGE_FIELD.search(" ".join(paragraph.itertext("{*}instrText"))):
                    numbered = True
                elif paragraph.find(".//{*}p") is None:  # a text box's paragraphs come by themselves
                    parts = paragraph.iter("{*}t", "{*}tab", "{*}br")
                    texts.append(one_line(clean("".join(part.text or " " for part in parts))))
    return list(dict.fromkeys(filter(None, texts))), numbered


def _simplify(root: Any) -> None:
    """Mammoth reads hidden text and a form's prompts, but not simple fields, equations or the newer text boxes."""
    from lxml import etree

    namespace = etree.QName(root).namespace
    if "wordprocessingml" not in (namespace or ""):
        return
    word = f"{{{namespace}}}"
    for path in _UNSEEN, *_FORMATTING.split(" | "):
        for element in root.xpath(path, namespaces={"w": namespace}):
            element.getparent().remove(element)
    for drawing in list(root.iter(f"{word}drawing")):
        drawing[:] = drawing.findall(f".//{word}txbxContent")
        drawing.tag = f"{word}pict"
    for equation in list(root.iter("{*}oMath")):
        text = " ".join(equation.itertext("{*}t"))
        equation.clear()
        equation.tag = f"{word}r"
        etree.SubElement(equation, f"{word}t").text = text
    for skipped in list(root.iter(f"{word}gridBefore")):  # a row that starts further right
        cell = etree.Element(f"{word}tc")
        etree.SubElement(etree.SubElement(cell, f"{word}tcPr"), f"{word}gridSpan", dict(skipped.attrib))
        skipped.getparent().addnext(cell)
    for field in root.iter(f"{word}fldSimple"):
        etree.SubElement(field, f"{word}instrText").text = field.get(f"{word}instr")
    etree.strip_tags(root, f"{word}fldSimple", f"{word}dir", f"{word}bdo", "{*}oMathPara")


class _Body:
    """Walks mammoth's tree, counting paragraphs."""

    def __init__(self, notes: Any) -> None:
        from mammoth import documents

        self.kinds, self.notes = documents, notes
        self.position = 0
        self._cited: list[tuple[int, Any]] = []  # notes that wait for the end of their paragraph or table
        self._noted: set[tuple[str, str]] = set()

    def blocks(self, elements: list[Any], in_table: bool = False) -> list[Block]:
        blocks: list[Block] = []
        was_plain = False
        for element in elements:
            found: list[Block] = []
            if isinstance(element, self.kinds.Table):
                found = table_or_prose(self._table(element))
            elif isinstance(element, self.kinds.Paragraph):
                found = self._paragraph(element)
            plain = isinstance(element, self.kinds.Paragraph) and not element.numbering and not self._is_bold(element)
            # Text that was pasted from an email has a paragraph for each of its lines.
            if plain and was_plain and found and isinstance(found[0], Passage) and isinstance(blocks[-1], Passage):
                blocks[-1].runs.extend(found[0].runs)
            else:
                blocks += found
            was_plain = plain and bool(found)
            if self._cited and not in_table:
                blocks += self._notes()
                was_plain = False
        return blocks

    def _paragraph(self, paragraph: Any) -> list[Block]:
        text = self._text(paragraph)
        if not text.strip():
            return []
        self.position += 1
        style = paragraph.style_name or paragraph.style_id or ""
        if _CONTENTS.fullmatch(style):
            return []
        if _HEADING.fullmatch(style):
            return [Heading(text)]
        return [Passage([(self.position, line) for line in text.split("\n") if line.strip()])]

    def _text(self, element: Any) -> str:
        if isinstance(element, self.kinds.Text):
            return clean(element.value).replace("\xad", "").replace("\u2011", "-").replace("\n", " ")
        if isinstance(element, self.kinds.Break):
            return "\n"
        if isinstance(element, self.kinds.Tab):
            return " "
        if isinstance(element, self.kinds.Checkbox):
            return "☒" if element.checked else "☐"
        if isinstance(element, self.kinds.NoteReference) and (element.note_type, element.note_id) not in self._noted:
            self._noted.add((element.note_type, element.note_id))
            self._cited.append((self.position + 1, self.notes.resolve(element)))
        return "".join(map(self._text, getattr(element, "children", ())))

    def _notes(self) -> list[Block]:
        """A footnote is cited by the paragraph that refers to it."""
        cited, self._cited = self._cited, []
        return [Passage([(line, self._text(part).replace("\n", " "))]) for line, note in cited for part in note.body]

    def _table(self, element: Any) -> Table:
        table = Table()
        for row in element.children:
            if isinstance(row, self.kinds.TableRow):
                line = self.position + 1
                cells = [cell for cell in row.children if isinstance(cell, self.kinds.TableCell)]
                table.rows.append(TableRow(line, [self._cell(cell, row.is_header) for cell in cells]))
        return table

    def _cell(self, cell: Any, header: bool) -> Cell:
        blocks = self.blocks(cell.children, in_table=True)
        return Cell(blocks, max(1, cell.colspan), cell.rowspan, header or self._is_bold(cell))

    def _is_bold(self, element: Any) -> bool:
        if isinstance(element, self.kinds.Run):
            texts = [child.value for child in element.children if isinstance(child, self.kinds.Text)]
            return bool(element.is_bold) or not "".join(texts).strip()
        return all(map(self._is_bold, getattr(element, "children", ())))
