"""A form's fields, each with the label that is printed by it."""

import re
from collections.abc import Iterable

from kvmemnet.readers.facts.documents.pdf.pages import Field, Page, Piece, without
from kvmemnet.readers.files import one_line

_FAR = 250  # points between a field and a label on its line
_CLOSE = 20  # points between a box and the words on its right, or a field and the words above or below
_BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}|[☐□❑]")  # where a form is to be written on


def take_fields(page: Page) -> list[tuple[float, str]]:
    """A statement for each field that is filled in, with its height on the page. Its labels leave the page's lines."""
    labels = _Labels(page)
    groups: dict[str | int, list[Field]] = {}
    for position, field in enumerate(sorted(page.fields, key=lambda field: (round(field.box.middle), field.box.left))):
        groups.setdefault(field.name if field.kind in ("check", "radio") else position, []).append(field)
    # Boxes choose first, since the words on a box's right would pass for the label of the next field.
    options = {field: labels.take(labels.right_of(field)) for field in page.fields if field.kind in ("check", "radio")}
    statements = []
    for group in groups.values():
        if statement := _statement(group, options, labels):
            statements.append((group[0].box.top, statement))
    page.lines = without(page.lines, labels.taken)
    return statements


def _statement(group: list[Field], options: dict[Field, str], labels: "_Labels") -> str:
    first = group[0]
    if first.kind in ("text", "choice"):
        # An empty field's label goes too: left alone, it would be answered with the words that follow it.
        piece = labels.left_of(first) or labels.above(first) or labels.below(first)
        value = ", ".join(one_line(line).rstrip(",") for line in first.value.splitlines() if line.strip())
        if piece and piece.text.endswith(".") and len(piece.text.split()) > 4:  # a sentence of the page's own
            piece = None
        label = labels.take(piece) or _own_name(first)
        return value and _labelled(label, value)
    if len(group) == 1 and first.kind == "check":
        label = options[first] or labels.take(labels.left_of(first)) or _own_name(first)
        if options[first] and (question := labels.question_of(first)):
            return _labelled(f"{question.rstrip(':')}: {label}", "yes" if first.value else "no")
        return _labelled(label, "yes" if first.value else "no")
    chosen = [options[field] or labels.take(labels.left_of(field)) or field.value for field in group if field.value]
    label = labels.take(labels.left_of(first) or labels.above(first)) or _own_name(first)
    return _labelled(label, ", ".join(chosen)) if chosen else ""


def _labelled(label: str, value: str) -> str:
    return f"{label.rstrip(':.： ')}: {value}".replace("?: ", "? ") if label else value


def _own_name(field: Field) -> str:
    """Its tooltip, or else its name as words: "first name" for "form.first_name[0]"."""
    name = re.sub(r"\[\d+\]", "", field.name).rpartition(".")[2]
    return one_line(field.tip or re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name))


class _Labels:
    """The pieces of a page that may label its fields."""

    def __init__(self, page: Page) -> None:
        self.fields = page.fields
        self.pieces = [piece for line in page.lines for piece in line.pieces if any(map(str.isalnum, piece.text))]
        self.taken: set[Piece] = set()

    def take(self, piece: Piece | None) -> str:
        if piece is None:
            return ""
        self.taken.add(piece)
        return one_line(_BLANK.sub(" ", piece.text))

    def left_of(self, field: Field) -> Piece | None:
        box = field.box
        walls = [other.box.right for other in self.fields if other.box.beside(box) and other.box.right <= box.left]
        start = max(walls, default=0) - 1
        found = [piece for piece in self.pieces if piece.box.beside(box) and start <= piece.box.left < box.left]
        return self._nearest(((box.left - piece.box.right, piece) for piece in found), _FAR)

    def right_of(self, field: Field) -> Piece | None:
        box = field.box
        found = [piece for piece in self.pieces if piece.box.beside(box) and piece.box.left > box.left]
        found = [piece for piece in found if not piece.text.endswith(":")]
        return self._nearest(((piece.box.left - box.right, piece) for piece in found), _CLOSE)

    def above(self, field: Field) -> Piece | None:
        box = field.box
        found = [piece for piece in self.pieces if piece.box.middle < box.top + _CLOSE / 2]
        found = [piece for piece in found if piece.box.shares_column(box._replace(left=box.left - _CLOSE))]
        gaps = [(box.top - piece.box.bottom, piece) for piece in found]
        nearest, under = self._nearest(gaps, _CLOSE), self.below(field)
        # A line to sign on has its label underneath, where no other field follows.
        if nearest and under and under.box.top - box.bottom < (box.top - nearest.box.bottom) / 2:
            return under
        return nearest

    def below(self, field: Field) -> Piece | None:
        box = field.box
        found = [piece for piece in self.pieces if piece.box.middle > box.bottom and piece.box.shares_column(box)]
        found = [piece for piece in found if not piece.text.endswith((":", "."))]
        return self._nearest(((piece.box.top - box.bottom, piece) for piece in found), _CLOSE / 4)

    def question_of(self, field: Field) -> str:
        """What a row of check boxes answers, such as "Do you smoke?" before "Yes" and "No"."""
        found = [piece for piece in self.pieces if piece.box.beside(field.box) and piece.box.left < field.box.left]
        asked = [piece for piece in found if piece.text.endswith((":", "?"))]
        return self.take(max(asked, key=lambda piece: piece.box.left, default=None))

    def _nearest(self, gaps: Iterable[tuple[float, Piece]], most: float) -> Piece | None:
        free = [(gap, piece) for gap, piece in gaps if gap <= most and piece not in self.taken]
        return min(free)[1] if free else None
