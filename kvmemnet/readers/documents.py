"""Documents: sentences under a title."""

import re

from kvmemnet.errors import InputError
from kvmemnet.readers.files import json_records
from kvmemnet.readers.prose import sentences, split
from kvmemnet.records import Fact


def read_json_documents(text: str, source: str, title: str) -> list[Fact]:
    facts = []
    for line, record in json_records(text, source):
        body, heading = record.get("text"), record.get("title") or title
        if not isinstance(body, str) or not isinstance(heading, str):
            raise InputError('expected a document, such as {"title": "Alien", "text": "It is a film."}', source, line)
        facts += [Fact(sentence, source, line, None, heading.strip()) for sentence in sentences(body)]
    return facts


def read_markdown(text: str, source: str, title: str) -> list[Fact]:
    from markdown_it import MarkdownIt  # needed for no other format

    text = re.sub(r"(?s)\A---\n\w+:.*?\n---\n", lambda front_matter: "\n" * front_matter[0].count("\n"), text)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    facts = []
    cells: list[str] = []
    line = 1
    for opening, token in zip(tokens, tokens[1:]):
        line = token.map[0] + 1 if token.map else line
        plain = "".join(
            "\n" if child.type.endswith("break") else child.content if child.type in ("text", "code_inline") else ""
            for child in token.children or ()
        )
        if opening.type == "heading_open":
            title = " ".join(plain.split()) or title
        elif opening.type == "paragraph_open":
            facts += [Fact(sentence, source, start, None, title) for start, sentence in split(plain, line)]
        elif opening.type in ("th_open", "td_open") and plain:
            cells.append(plain)
        elif token.type == "tr_close" and cells:
            facts.append(Fact(" | ".join(cells), source, line, None, title))
            cells = []
    return facts
