"""Small PDFs, built from text and rules at given places. A page is 600 by 800 points, and y runs down."""

import io

import pypdf
from pypdf.generic import (
    ArrayObject,
    DecodedStreamObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    TextStringObject,
)

HEIGHT = 800


def text(x, y, words, size=10, bold=False):
    escaped = words.replace("(", r"\(").replace(")", r"\)")
    return f"BT /{'B' if bold else 'F'} {size} Tf {x} {HEIGHT - y} Td ({escaped}) Tj ET "


def lines(texts, y=200):
    return "".join(text(50, y + 12 * position, words) for position, words in enumerate(texts))


def table(rows, y=200, step=16, width=110, ruled=False):
    """A line break in a cell wraps it."""
    drawn = ""
    for top, row in enumerate(rows):
        for left, cell in enumerate(row):
            for depth, part in enumerate(cell.split("\n") if cell else ()):
                drawn += text(52 + width * left, y + step * top + 12 * depth, part)
            if ruled:
                drawn += f"{50 + width * left} {HEIGHT - y - step * top + 11} {width} {-step} re S "
    return drawn


def field(kind, name, x, y, width=150, **entries):
    box = [x, HEIGHT - y - 4, x + width, HEIGHT - y + 10]
    return {"Type": "/Annot", "Subtype": "/Widget", "FT": kind, "T": name, "Rect": box, "F": 4, **entries}


def check_box(name, x, y, ticked):
    state = "/Yes" if ticked else "/Off"
    return field("/Btn", name, x, y, 12, V=state, AS=state, AP={"N": {"Yes": {}, "Off": {}}})


def pdf(*pages, fields=(), password=None):
    writer, buffer = pypdf.PdfWriter(), io.BytesIO()
    fonts = {
        key: {"Type": "/Font", "Subtype": "/Type1", "BaseFont": name}
        for key, name in [("F", "/Helvetica"), ("B", "/Helvetica-Bold")]
    }
    for drawn in pages:
        page, content = writer.add_blank_page(600, HEIGHT), DecodedStreamObject()
        content.set_data(drawn.encode())
        page.update(_object({"Resources": {"Font": fonts}}))
        page.replace_contents(content)
    if fields:
        widgets = [writer.add_annotation(0, _object(entries)).indirect_reference for entries in fields]
        writer.root_object.update(_object({"AcroForm": {"Fields": widgets}}))
    if password:
        writer.encrypt(password)
    writer.write(buffer)
    return buffer.getvalue()


def typeset(*pages, password=None):
    """Each page is its lines, from the top."""
    return pdf(*(lines(page, 50) for page in pages), password=password)


def _object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{key}"): _object(entry) for key, entry in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(_object, value))
    if isinstance(value, str):
        return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return NumberObject(value) if isinstance(value, int) else value
