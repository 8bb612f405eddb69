"""Question files with tabs between their fields: ParlAI, MetaQA, WikiMovies and WikiQA."""

from itertools import groupby
from pathlib import Path

from kvmemnet.errors import InputError
from kvmemnet.readers.babi import members, question_fields, with_match
from kvmemnet.readers.files import Lines, read_text
from kvmemnet.readers.prose import is_question, sentences
from kvmemnet.records import Fact, Question

_MAX_COMMAS = 8  # in one entity's name


def read_parlai(lines: Lines, source: str) -> list[Question]:
    questions = []
    story: list[Fact] = []
    for line, content in lines:
        fields = {name.strip(): value for name, _, value in (field.partition(":") for field in content.split("\t"))}
        if "text" not in fields:
            raise InputError("a ParlAI line needs a text: field", source, line)
        said = [sentence for part in _unescaped(fields["text"]).split("\n") for sentence in sentences(part)]
        labels = fields.get("labels", fields.get("eval_labels"))
        asked = said.pop() if said and (labels is not None or is_question(said[-1])) else None
        story += [Fact(sentence, source, line) for sentence in said]
        if asked:
            question = Question(asked, tuple(story) or None, source=source, line=line)
            if labels is not None and "|" in labels:
                question = question._replace(answers=tuple(map(_unescaped, labels.split("|"))), match="any")
            elif labels is not None:
                question = question._replace(answers=members(_unescaped(labels)))
            questions.append(question)
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            story = []
    return questions if any(question.match == "any" for question in questions) else with_match(questions)


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", " ").replace("__PIPE__", "|").strip()


def read_metaqa(lines: Lines, source: str) -> list[Question]:
    questions = []
    for line, content in lines:
        text, tab, answer = content.partition("\t")
        if not tab or not text.strip() or "\t" in answer.rstrip():
            raise InputError("expected a question, one tab, and its answers with | between them", source, line)
        answers = tuple(filter(None, map(str.strip, answer.split("|"))))
        questions.append(Question(text.strip(), None, answers, "set", (), source, line))
    return questions


def read_wikimovies(lines: Lines, source: str) -> list[Question]:
    listing = Path(source).with_name("entities.txt")
    entities = set(map(str.strip, read_text(str(listing)).split("\n"))) if listing.is_file() else set()
    questions = []
    for line, content in lines:
        fields = question_fields(content.lstrip()[2:])
        if len(fields) < 2:
            raise InputError("expected 1, a question, a tab, and its answers with commas between them", source, line)
        answers = _names(" ".join(fields[1:]).strip().split(", "), entities)
        questions.append(Question(fields[0].strip(), None, answers, "set", (), source, line))
    return questions


def _names(parts: list[str], entities: set[str]) -> tuple[str, ...]:
    """Joins again the parts of names that hold commas, longest name first."""
    names, start = [], 0
    while start < len(parts):
        ends = range(min(len(parts), start + _MAX_COMMAS + 1), start + 1, -1)
        end = next((end for end in ends if ", ".join(parts[start:end]) in entities), start + 1)
        names.append(", ".join(parts[start:end]).strip())
        start = end
    return tuple(filter(None, names))


def read_wikiqa(lines: Lines, source: str) -> list[Question]:
    header = lines[0][1].lower().split()
    headed = {"question", "sentence", "label"} <= set(header) and header[-1] not in ("0", "1")
    names = header if headed else ["question", "sentence", "label"]
    rows = []
    for line, content in lines[headed:]:
        cells = [cell.strip() for cell in content.rstrip().split("\t")]
        row = dict(zip(names, cells))
        if len(cells) != len(names) or row["label"] not in ("0", "1"):
            raise InputError(f"expected {len(names)} fields with tabs between, and a label of 0 or 1", source, line)
        rows.append((row, Fact(row["sentence"], source, line, None, row.get("documenttitle", ""))))
    questions = []
    for (_, text), group in groupby(rows, lambda pair: (pair[0].get("questionid"), pair[0]["question"])):
        candidates, context = zip(*group)
        right = tuple(position for position, row in enumerate(candidates) if row["label"] == "1")
        answers = tuple(context[position].text for position in right)
        questions.append(Question(text, context, answers, "any", right, source, context[0].line))
    return questions
