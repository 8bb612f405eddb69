"""Which binary format a file is in, told from its content."""

import re
import zipfile
from typing import Literal

from kvmemnet.errors import InputError
from kvmemnet.readers import foreign
from kvmemnet.readers.files import File, NoFacts, refusing
from kvmemnet.system import sqlite

Container = Literal["pdf", "workbook", "docx", "parquet", "sqlite"]
_PDF = re.compile(rb"%PDF-\d\.\d *[\r\n%]")
_PARQUET = b"PAR1\x15"
_ZIP = b"PK\3\4"
COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Office's format before 2007, and for encrypted files since
_FOREIGN_ZIP_MEMBERS = {
    "xl/workbook.bin": foreign.BINARY_WORKBOOK,
    "ppt/presentation.xml": foreign.SLIDES,
    "meta-inf/container.xml": foreign.EBOOK,
    "index/document.iwa": foreign.IWORK,
}
_FOREIGN_STREAMS = {
    "EncryptedPackage": foreign.ENCRYPTED,
    "WordDocument": foreign.OLD_WORD,
    "PowerPoint Document": foreign.SLIDES,
    "__properties_version1.0": foreign.EMAIL,
}


def container(file: File) -> Container | None:
    """None for what may be text. Office files and archives that are not read are refused."""
    start = file.first_bytes(32)
    if _PDF.match(start) or file.suffix == ".pdf" and not start.startswith((_ZIP, COMPOUND)):
        return "pdf"  # its header need not come first
    if start.startswith(sqlite.SIGNATURE):
        return "sqlite"
    if start.startswith(_ZIP):
        return _zipped(file)
    if start.startswith(COMPOUND):
        return _compound(file)
    if start.startswith(_PARQUET) or file.suffix == ".parquet":
        return "parquet"
    return None


def _zipped(file: File) -> Container:
    with refusing(file.source, foreign.DAMAGED_ZIP), zipfile.ZipFile(file.data) as archive:
        members = {name.lower().replace("\\", "/") for name in archive.namelist()}
        media_type = archive.open("mimetype").read(100) if "mimetype" in archive.namelist() else b""
        manifest = "META-INF/manifest.xml"
        encrypted = manifest in archive.namelist() and b"encryption-data" in archive.open(manifest).read(1 << 20)
    file.data.seek(0)
    if encrypted:
        raise InputError(foreign.ENCRYPTED, file.source)
    for member, problem in _FOREIGN_ZIP_MEMBERS.items():
        if member in members:
            raise NoFacts(problem, file.source)
    if b"opendocument.spreadsheet" in media_type or any(re.fullmatch(r"xl/[^/]+\.xml", name) for name in members):
        return "workbook"
    if any(re.fullmatch(r"word/[^/]+\.xml", name) for name in members):
        return "docx"
    if b"opendocument" in media_type:
        raise NoFacts(foreign.SLIDES if b"presentation" in media_type else foreign.OPEN_DOCUMENT, file.source)
    raise NoFacts(foreign.ZIP, file.source)


def _compound(file: File) -> Container:
    import olefile  # needed for no other format

    with refusing(file.source, "is a damaged or incomplete Office file; save or download it again"):
        compound = olefile.OleFileIO(file.data)
        problems = [problem for stream, problem in _FOREIGN_STREAMS.items() if compound.exists(stream)]
        workbook = compound.exists("Workbook") or compound.exists("Book")
    file.data.seek(0)
    if workbook:
        return "workbook"
    if foreign.ENCRYPTED in problems:
        raise InputError(foreign.ENCRYPTED, file.source)
    raise NoFacts(problems[0] if problems else foreign.UNKNOWN, file.source)
