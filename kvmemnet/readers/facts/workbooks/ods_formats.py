"""OpenDocument's number styles as Excel's format codes, so that both are shown by the same rules."""

from odfdo import Document, Element

from kvmemnet.readers.facts.workbooks.number_formats import BOOLEAN, DATE, DURATION, GENERAL, MAX_CODE, TIME

_SIGN_CONDITIONS = {"value()>=0", "value()>0", "value()<0", "value()=0"}
_MAX_PARENTS = 20  # styles may name each other in a circle


def format_codes(document: Document) -> dict[str, str]:
    """The code of each cell style that has a number style, of its own or from a parent."""
    parts = document.styles, document.content
    numbers = _by_name([style for part in parts for style in part.get_elements("/*/*/number:*")])
    cells = _by_name(
        [style for part in parts for style in part.get_elements("/*/*/style:style[@style:family='table-cell']")]
    )
    sections = {name: _section(style) for name, style in numbers.items()}
    codes = {name: _code(style, sections) for name, style in numbers.items()}
    return {name: codes.get(_number_style(name, cells), GENERAL) for name in cells}


def attribute(element: Element, name: str) -> str:
    return element.get_attribute_string(name) or ""


def _by_name(styles: list[Element]) -> dict[str, Element]:
    return {attribute(style, "style:name"): style for style in styles}


def _number_style(name: str, cells: dict[str, Element]) -> str:
    for _ in range(_MAX_PARENTS):
        if name not in cells:
            break
        if own := attribute(cells[name], "style:data-style-name"):
            return own
        name = attribute(cells[name], "style:parent-style-name")
    return ""


def _code(style: Element, sections: dict[str, str]) -> str:
    """A style lists the ones that it defers to, and itself serves for the remaining numbers."""
    maps = style.get_elements("style:map")
    if any(attribute(each, "style:condition") not in _SIGN_CONDITIONS for each in maps):
        return GENERAL
    names = [*(attribute(each, "style:apply-style-name") for each in maps), attribute(style, "style:name")]
    return ";".join(sections.get(name, GENERAL) for name in names[:3])


def _section(style: Element) -> str:
    if style.tag == "number:boolean-style":
        return BOOLEAN
    if style.tag == "number:date-style":
        return DATE
    if style.tag == "number:time-style":
        return DURATION if attribute(style, "number:truncate-on-overflow") == "false" else TIME
    code = ""
    for part in style.children:
        if part.tag in ("number:fraction", "number:scientific-number"):
            return GENERAL
        if part.tag == "number:number":
            code += _pattern(part)
        elif part.tag in ("number:text", "number:currency-symbol"):
            literal = _quoted(part.text)
            code += literal.replace("%", '"%"') if style.tag == "number:percentage-style" else literal
    return code


def _pattern(number: Element) -> str:
    def count(name: str, element: Element = number) -> int:
        return min(int(attribute(element, f"number:{name}") or 0), MAX_CODE)

    whole = ["0"] * count("min-integer-digits") or ["#"]
    embedded = {count("position", text): text.text for text in number.children}  # by the digits to their right
    whole = ["#"] * (max(embedded, default=0) + 1 - len(whole)) + whole
    pattern = ""
    for place, digit in enumerate(whole, 1):
        pattern += digit + _quoted(embedded.get(len(whole) - place, ""))
    if attribute(number, "number:grouping") == "true":
        pattern = "#," + pattern
    decimals = count("min-decimal-places" if attribute(number, "number:min-decimal-places") else "decimal-places")
    if decimals:
        pattern += "." + "0" * decimals
    return pattern + ("," if float(attribute(number, "number:display-factor") or 1) != 1 else "")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '"\\""') + '"' if text else ""
