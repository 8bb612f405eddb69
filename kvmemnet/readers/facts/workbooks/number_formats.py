"""A workbook's number to text, dressed as its format code says, but never rounded or scaled."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

GENERAL = "General"
DATE, TIME, DURATION = "yyyy-mm-dd", "h:mm", "[h]:mm"
BOOLEAN = '"TRUE";"TRUE";"FALSE"'  # as LibreOffice saves a truth value
EPOCH_1900, EPOCH_1904 = datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)
LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}  # East Asian and Thai: saved without a code
MAX_CODE = 255  # characters; Excel's own limit

_DIGITS = 15  # that a spreadsheet keeps
_NOISE = Decimal("1e-9")  # what binary arithmetic adds, as in 100.1 - 100
_MAX_CLOCK_DAYS = 1000  # in a clock's format, less is a sum of hours and more is a date
_FIRST_LEAP_DAY = 60  # Excel counts a 29 February 1900, which never was
_MILLISECONDS_A_DAY = 86_400_000

_TOKEN = re.compile(
    r"""  "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | \[\$(?P<currency>[^-\]]*)[^\]]*\]
        | (?P<elapsed>\[(?:h+|m+|s+)\]) | (?P<condition>\[[<>=][^\]]*\]) | (?P<layout>\[[^\]]*\]|[_*].)
        | (?P<general>general|standard) | (?P<digits>\.?[0\#?][0\#?,.]*) | (?P<exponent>e[-+])
        | (?P<date>[ydeg]|mmm+) | (?P<clock>[hs]|am/pm|a/p) | (?P<month>m)
        | (?P<percent>%) | (?P<divider>;) | (?P<text>@) | (?P<plain>.)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_LITERALS = {"quoted", "escaped", "currency", "plain"}
_MASK = re.compile(r"[-+()/ ]*(?:[0#]+[-()/ ]+)+[0#]+")  # of a telephone number or a postcode


class _Token(NamedTuple):
    kind: str
    text: str


_Section = list[_Token]


def number_text(value: float, code: str, epoch: datetime.datetime = EPOCH_1900) -> str:
    """`epoch` is the day from which the workbook counts its dates."""
    if not math.isfinite(value):
        return ""
    if code == BOOLEAN:
        return str(bool(value)).upper()
    number = Decimal(value) if isinstance(value, int) else Decimal(f"{value + 0.0:.{_DIGITS}g}")
    if code == GENERAL or len(code) > MAX_CODE:
        return f"{number:f}"
    sections = _sections(code)
    kinds = {token.kind for token in sections[0]}
    if "elapsed" in kinds:
        return _duration(value)
    if "clock" in kinds and "date" not in kinds:
        is_duration = value < 0 or 1 <= value < _MAX_CLOCK_DAYS
        return _duration(value) if is_duration else _moment(value, epoch)
    if kinds & {"date", "month"} and not kinds & {"digits", "general"} or {"date", "clock"} <= kinds:
        return _moment(value, epoch)
    return _dressed(number, sections)


@lru_cache(1024)
def _sections(code: str) -> list[_Section]:
    """The parts of a code for positive numbers, negative numbers and zero, as far as it has them."""
    sections: list[_Section] = [[]]
    for found in _TOKEN.finditer(code):
        kind = str(found.lastgroup)
        if kind == "divider":
            sections.append([])
        elif kind != "layout":
            sections[-1].append(_Token("literal" if kind in _LITERALS else kind, found[kind]))
    return [section for section in sections if _Token("text", "@") not in section] or [[]]


def _dressed(number: Decimal, sections: list[_Section]) -> str:
    section = sections[0]
    kinds = [token.kind for token in section]
    places = [place for place, kind in enumerate(kinds) if kind in ("digits", "general")]
    if "condition" in kinds or "exponent" in kinds or not places:
        return f"{number:f}"
    if len(places) > 1:
        return _masked(number, _spelt(section))
    pattern = section[places[0]].text
    before, after = _spelt(section[: places[0]]), _spelt(section[places[0] + 1 :])
    if re.search(r"\d", before + after):  # a fraction such as ?/8, or zeros that only pretend
        return f"{number:f}"
    if re.search(r",(\.|$)", pattern):  # shown in thousands, so that "K" or "M" would now be untrue
        before, after = _currency(before), _currency(after)
        pattern = pattern.partition(".")[0].rstrip(",")
    own = 1 if number < 0 else 2 if number == 0 else 0
    if 0 < own < len(sections):  # "+" or "credit" is for positive numbers only
        before, after = (part if part.strip() in _spelt(sections[own]) else _currency(part) for part in (before, after))
    if "percent" in kinds:
        number = number.scaleb(2)
        after += "" if "%" in before + after else "%"
    sign = "-" if number < 0 else ""
    return sign + f"{before}{_digits(number.copy_abs(), pattern)}{after}".strip()


def _spelt(section: _Section) -> str:
    return "".join(token.text for token in section)


def _currency(text: str) -> str:
    signs = "".join(sign for sign in text if unicodedata.category(sign) == "Sc")
    return f" {signs}" if signs and text.startswith(" ") else signs


def _digits(number: Decimal, pattern: str) -> str:
    """With at least the pattern's zeros on each side of the point, and more where the number needs them."""
    whole_pattern, _, fraction_pattern = pattern.partition(".")
    decimals = fraction_pattern.count("0")
    if len(number.as_tuple().digits) >= _DIGITS - 1:
        rounded = Decimal(f"{number:.{decimals}f}")
        if rounded and abs(number - rounded) < _NOISE:
            number = rounded
    whole, _, fraction = format(number, ",f" if "," in whole_pattern else "f").partition(".")
    whole = whole.zfill(whole_pattern.count("0"))
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole


def _masked(number: Decimal, mask: str) -> str:
    """The digits in a mask such as 000-0000. A fraction's format, or a number that does not fit, gives it plain."""
    plain = f"{number:f}"
    slots = mask.count("0") + mask.count("#")
    fits = plain.isdigit() and (len(plain) == slots or len(plain) < slots and "#" not in mask)
    if not fits or not _MASK.fullmatch(mask) or mask.count("/") == 1:
        return plain
    digits = iter(plain.zfill(slots))
    return re.sub("[0#]", lambda _: next(digits), mask).strip()


def _duration(days: float) -> str:
    milliseconds = round(Decimal(abs(days)) * _MILLISECONDS_A_DAY)
    sign = "-" if days < 0 and milliseconds else ""
    seconds, milliseconds = divmod(milliseconds, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{milliseconds:03}".rstrip("0") if milliseconds else ""
    return f"{sign}{hours}:{minutes:02}:{seconds:02}{fraction}"


def _moment(days: float, epoch: datetime.datetime) -> str:
    """A date, a time of day, or both."""
    early = epoch == EPOCH_1900 and 1 <= days < _FIRST_LEAP_DAY
    try:
        moment = epoch + datetime.timedelta(milliseconds=round((days + early) * _MILLISECONDS_A_DAY))
    except OverflowError:
        return number_text(days, GENERAL)
    return _clock(moment) if 0 <= days < 1 else moment_text(moment)


def moment_text(moment: datetime.datetime) -> str:
    return f"{moment.date()} {_clock(moment)}".removesuffix(" 00:00")


def _clock(moment: datetime.datetime) -> str:
    return moment.time().isoformat("milliseconds").rstrip("0").removesuffix(".").removesuffix(":00")
