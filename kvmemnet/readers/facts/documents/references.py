"""A list of references, whose titles and years are not the document's own claims."""

import re

from kvmemnet.readers.facts.documents.pdf.pages import Line, Page
from kvmemnet.readers.files import one_line

_NUMBERING = r"(?:(?:appendix )?(?:\d{1,2}(?:\.\d+)*|[A-Z]|[IVX]+)[.:]? )?"
_HEADING = re.compile(
    rf"(?i){_NUMBERING}(?:(?:normative|informative|selected|list of) )?"
    r"(?:references?(?: list| cited| and notes)?|bibliograph(?:y|ie)|(?:works|literature|sources) cited|citations"
    r"|literatur(?:verzeichnis)?|quellen(?:verzeichnis)?|références(?: bibliographiques)?|bibliograf[ií][ae]"
    r"|refer[eê]ncias(?: bibliográficas)?|riferimenti bibliografici|referenties|literatuur(?:lijst)?|referenser"
    r"|literatura|kaynakça|(?:список )?литератур[аы]|参考文献|참고문헌):?"
)
_SEQUEL = re.compile(
    r"(?i:appendi(?:x|ces)|annexe?|anexo|anhang|acknowledge?ments?|index|glossary|chapter|supplementary|about the)\b"
    r"|(?:Table|Figure) \w+[.:]"
)
_CITING = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b|https?://|\bdoi\b|\bet al\b|\bpp?\. ?\d|\bISBN\b|^\[\w+\]|\bn\.d\.")
# A work is listed by its number or its author: "[3]", "3.", "Okafor, N." or "Okafor N,".
_ENTRY = re.compile(
    r"\[\w+\]|\d{1,3}\.? \w|[^\W\d][\w'’ -]+, [^\W\da-z]|\w+ [A-Z]{1,2}[,.]|(?:[A-Z]\. ?)+\w|.*\(\d{4}\w?\)|.*\. \d{4}|.*https?://"
)
# Where no layout bears it out, a work needs its number or an author's initials, and a year.
_AUTHOR = r"[^\W\d][\w'’ -]{1,30},? [A-Z]{1,2}[.,]|(?:[A-Z]\. ?){1,4}\w+,"
_WORK = re.compile(rf"(?:\[\d+\] |{_AUTHOR}).*\b(?:1[6-9]|20)\d\d[a-z]?[).,;]")
_PERSONAL = re.compile(r"(?i)\w@\w|\b(?:tel|phone)\b|\bsince \d{4}$|\b20\d\d ?[-–] ?(?:20[0-3]\d|present)\b")
_LONGEST_ENTRY = 6  # lines with no year, page or address, after which the list is over
_LARGER = 1.1


def is_cited_work(text: str, heading: str) -> bool:
    """Whether a paragraph under this heading is an entry in a list of references."""
    return bool(_HEADING.fullmatch(heading) and _WORK.match(one_line(text)) and not _PERSONAL.search(text))


def drop_references(pages: list[Page]) -> list[int]:
    """Removes each list of references from the pages, and returns the pages that held one."""
    lines = [line for page in pages for line in page.lines]
    dropped: list[Line] = []
    end = 0
    for position, line in enumerate(lines):
        if position >= end and _HEADING.fullmatch(line.text):
            end = _end_of_list(lines, position + 1)
            entries = lines[position + 1 : end]
            # A job's referees come under the same heading, and so may ordinary prose.
            if any(_ENTRY.match(entry.text) for entry in entries[:3]) and _is_citing(entries):
                dropped += lines[position:end]
    gone = set(map(id, dropped))
    for page in pages:
        page.lines = [line for line in page.lines if id(line) not in gone]
    return sorted({line.page for line in dropped})


def _is_citing(entries: list[Line]) -> bool:
    personal = sum(bool(_PERSONAL.search(line.text)) for line in entries)
    return sum(bool(_CITING.search(line.text)) for line in entries) > max(2 * personal, len(entries) // _LONGEST_ENTRY)


def _end_of_list(lines: list[Line], start: int) -> int:
    """It ends at the next heading, or else with the last entry that cites something."""
    end = start
    for position in range(start, len(lines)):
        line, before = lines[position], lines[position - 1]
        cites = bool(_CITING.search(line.text))
        apart = line.page != before.page or line.box.top - before.box.bottom > 0.6 * line.box.height
        larger = line.box.height > _LARGER * lines[start].box.height
        titled = (
            apart and len(line.text.split()) <= 6 and not re.search(r"[.,]", line.text[3:]) and line.text[0].isupper()
        )
        if _SEQUEL.match(line.text) and before.text[-1] != "," or not cites and (larger or titled):
            return position if position - end < _LONGEST_ENTRY / 2 else end
        if position - end >= _LONGEST_ENTRY:
            break
        unfinished = position == end and not apart and not before.text.endswith(".")
        if cites or unfinished or (end > start and not apart and _in_entry(line, lines[start])):
            end = position + 1
    return end


def _in_entry(line: Line, first: Line) -> bool:
    """An entry's later lines hang to the right of its first."""
    return 0.5 < (line.box.left - first.box.left) / max(line.box.height, 1) < 5 or bool(_ENTRY.match(line.text))
