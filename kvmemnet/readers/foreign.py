"""Files of kinds that are not read: what each is, and what to save it as."""

import re

_AS_DOCUMENT = "save it as .docx, PDF or plain text"
_AS_TEXT = "convert it to Markdown, HTML or plain text"
_AS_TABLE = "save it as .xlsx or CSV"
_AS_RECORDS = "convert it to JSON or CSV"

OLD_WORD = f"is a Word 97-2003 document; {_AS_DOCUMENT}"
SLIDES = "is a presentation; save it as PDF"
OPEN_DOCUMENT = f"is an OpenDocument text or drawing; {_AS_DOCUMENT}"
EBOOK = f"is an e-book; {_AS_TEXT}"
ARCHIVE = "is an archive or a compressed file; unpack it, and give what it holds"
ZIP = "is a zip archive; unpack it, and give what it holds"
DAMAGED_ZIP = "is a damaged or incomplete xlsx workbook, Word document or other zip file; save or download it again"
ENCRYPTED = "is an Office file encrypted with a password; save a copy without the password"
BINARY_WORKBOOK = f"is an Excel binary workbook; {_AS_TABLE}"
IWORK = "is a Pages, Numbers or Keynote file; export it as .docx, .xlsx or PDF"
EMAIL = "is an e-mail or a web archive; save it as HTML, PDF or plain text"
UNKNOWN = "is not text, but binary data of a kind that is not read; export it as plain text, CSV or PDF"
_IMAGE = "is an image; run OCR on it, and give the text"
_RTF = f"is a Rich Text (RTF) document; {_AS_DOCUMENT}"
_LATEX = f"is LaTeX source; give its PDF, or {_AS_TEXT}"
_YAML = f"is YAML; {_AS_RECORDS}"
_XML = "is XML; convert it to JSON, CSV or HTML"
_OTHER_RDF = "is RDF in a syntax that is not read; convert it to Turtle or N-Triples"
_POSTSCRIPT = "is PostScript; convert it to PDF"

_BY_MEDIA_TYPE = {
    r"image/": _IMAGE,
    r"audio/": "is an audio recording; give a transcript of it",
    r"video/": "is a video; give a transcript of it",
    r"font/": "is a font, which holds no text to read",
    r".*(?:zip|xz|7z|rar|zstd|tar)": ARCHIVE,
    r".*(?:executable|elf|mach-binary|wasm|java|dex)": "is a program, which holds no text to read",
    r".*arrow": "is an Arrow (Feather) file; save it as Parquet or CSV",
}
_BINARY_BY_SUFFIX = {
    ".db .sqlite .sqlite3": "is not an SQLite database, or is an encrypted one; export its tables as CSV",
    ".mdb .accdb": "is an Access database; export its tables as .xlsx or CSV",
    ".dbf .sav .dta .sas7bdat .rds .rdata .duckdb .h5 .npy .pkl": "is a binary data file; export it as CSV or Parquet",
    ".mobi .azw .azw3": EBOOK,
    ".mp3 .aac .wma": _BY_MEDIA_TYPE["audio/"],
}
_MARKUP_BY_SUFFIX = {
    ".xml": _XML,
    ".svg": _IMAGE,
    ".tex .latex .ltx": _LATEX,
    ".bib": f"is BibTeX; {_AS_RECORDS}",
    ".yaml .yml": _YAML,
    ".toml .ini": f"is a TOML or INI file of settings; {_AS_RECORDS}",
    ".adoc .asciidoc": f"is AsciiDoc; {_AS_TEXT}",
    ".org .textile .wiki .mediawiki .typ": f"is in a markup language that is not read; {_AS_TEXT}",
    ".ipynb": "is a Jupyter notebook; export it as Markdown or HTML",
    ".rdf .owl .nq .trig .jsonld": _OTHER_RDF,
    ".eml .mbox .mht .mhtml": EMAIL,
    ".ics .vcf": "is a calendar or an address book; export it as CSV",
    ".sql": "is an SQL script; load it into an SQLite database, and give that",
}
_MARKUP_BY_OPENING = {
    r"\{\\rtf\d": _RTF,
    r"%!PS": _POSTSCRIPT,
    r"(?:%.*+\s++)*+\\(?:documentclass|usepackage|PassOptionsTo|RequirePackage)": _LATEX,
    r"\\(?:begin\{document\}|(?:chapter|section)\*?\{)": _LATEX,
    r"%YAML \d": _YAML,
    r"MIME-Version: 1\.0\n": EMAIL,
    r"(?s)<.{0,2000}?(?:office:spreadsheet|opendocument\.spreadsheet)": f"is a workbook saved as XML; {_AS_TABLE}",
    r"(?s)<.{0,500}?<rdf:RDF\b|<rdf:RDF\b": _OTHER_RDF,
    r"<\?xml\s|<!DOCTYPE\s|<[\w:.-]++\s[^<>]*?xmlns[:=]": _XML,
    r"(?s)<([\w:.-]++)(?:\s[^<>]*+)?>\s*+<[\w!].*</\1>\s*+\Z": _XML,
}


def binary_problem(media_type: str | None, suffix: str) -> str:
    for pattern, problem in _BY_MEDIA_TYPE.items():
        if re.match(pattern, media_type or ""):
            return problem
    return _by_suffix(_BINARY_BY_SUFFIX, suffix) or UNKNOWN


def markup_problem(head: str, suffix: str) -> str | None:
    """None for text that is in none of the foreign markup languages."""
    opening = head.lstrip()
    for pattern, problem in _MARKUP_BY_OPENING.items():
        if re.match(pattern, opening):
            return problem
    return _by_suffix(_MARKUP_BY_SUFFIX, suffix)


def _by_suffix(problems: dict[str, str], suffix: str) -> str | None:
    return next((problem for suffixes, problem in problems.items() if suffix in suffixes.split()), None)
