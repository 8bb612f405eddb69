"""What `speed` works on: a story, a knowledge base and documents, at their usual size or several times that."""

import json
import shutil
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from kvmemnet import Question
from kvmemnet.readers import read_facts, read_questions

STORY = 20  # sentences
ASKED = 40  # questions put one at a time


class Workload(NamedTuple):
    memory: Path
    questions: list[str]
    evaluate: Sequence[Path] = ()  # the questions, and then any memory


def stories(data: Path, work: Path, times: int) -> Workload:
    """The first sentences of bAbI's task 2, and copies of all the test files."""
    tests = sorted((data / "babi" / "en").glob("*_test.txt"))
    (copies := work / "tests").mkdir()
    for copy in range(times):
        for test in tests:
            shutil.copy(test, copies / f"{copy}_{test.name}")
    source = next(test for test in tests if test.name.startswith("qa2_"))
    story = _write(work / "story.txt", (fact.text for fact in read_facts(source)[: STORY * times]))
    return Workload(story, [question.text for question in read_questions(source)[:ASKED]], [copies])


def kb(data: Path, work: Path, times: int) -> Workload:
    """MetaQA's triples, and every tenth of its 3-hop test questions."""
    memory, asked = _triples(data, work, times), read_questions(data / "metaqa" / "3-hop" / "qa_test.txt")[::10]
    return Workload(memory, [question.text for question in asked[:ASKED]], [_questions(work, asked), memory])


def documents(data: Path, work: Path, times: int) -> Workload:
    """XQuAD's paragraphs, made up to size with film introductions, and every tenth of its questions."""
    source = next((data / "xquad").glob("*.json"))
    articles = json.loads(source.read_bytes())["data"]
    texts = [{"title": a["title"], "text": paragraph["context"]} for a in articles for paragraph in a["paragraphs"]]
    wanted = (times - 1) * sum(len(text["text"]) for text in texts)
    for film in cycle(_films(data)):
        if wanted <= 0:
            break
        texts.append(film)
        wanted -= len(film["text"])
    memory, asked = _write(work / "documents.jsonl", map(json.dumps, texts)), read_questions(source)[::10]
    return Workload(memory, [question.text for question in asked[: ASKED // 2]], [_questions(work, asked), memory])


def training(kind: str, data: Path, work: Path, times: int) -> list[str | Path]:
    """The arguments of `train`: more questions for stories, and a larger memory for the others."""
    if kind == "stories":
        return [data / "babi" / ("en" if times == 1 else "en-10k")]
    if kind == "kb":
        return [*sorted(data.glob("metaqa/?-hop")), "--memory", _triples(data, work, times)]
    films = (film | {"title": _copied(film["title"], copy)} for copy in range(times) for film in _films(data))
    return [*sorted(data.glob("movie-docs/?-hop")), "--memory", _write(work / "films.jsonl", map(json.dumps, films))]


def _triples(data: Path, work: Path, times: int) -> Path:
    """Each copy has names of its own, so that the answers stay the same."""
    triples = [line.split("|") for line in (data / "metaqa" / "kb.txt").read_text("utf-8").splitlines()]
    lines = (f"{_copied(s, copy)}|{r}|{_copied(o, copy)}" for copy in range(times) for s, r, o in triples)
    return _write(work / "kb.txt", lines)


def _films(data: Path) -> list[dict[str, str]]:
    with (data / "movie-docs" / "documents.jsonl").open("rb") as file:
        return [*map(json.loads, file)]


def _copied(name: str, copy: int) -> str:
    return f"{name}{copy}x" if copy else name


def _questions(work: Path, asked: Sequence[Question]) -> Path:
    records = ({"question": q.text, "answers": q.answers, "match": q.match} for q in asked)
    return _write(work / "questions.jsonl", map(json.dumps, records))


def _write(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path
