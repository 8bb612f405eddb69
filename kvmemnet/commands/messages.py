"""Notices and errors, and the escaping that keeps users' text from driving the terminal."""

import logging
import re
import sys

# Control codes, line separators, direction overrides and undecodable bytes.
UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def notice(message: str) -> None:
    print(visible(message), file=sys.stderr)


def complain(error: Exception) -> None:
    named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
    notice(f"Error: {named or error}")


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


NOTICES = Notices()
