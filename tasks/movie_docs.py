"""MetaQA's questions, answered from Wikipedia's film introductions: no knowledge base and no list of entities."""

from pathlib import Path

import click

from tasks.bench import benchmark, table, trained
from tasks.metaqa import HEADER, HOPS, measured, questions, unmarked

PUBLISHED = {
    "KV-MemNN, on the original text": "75.4 / 7.0 / 19.5",
    "PullNet, on the original text": "84.4 / 81.0 / 78.2",
}


@benchmark
@click.option("--seed", default=0)
def main(data: Path, runs: Path, threads: int, seed: int) -> None:
    """Questions of 1, 2 and 3 hops over documents."""
    folder, model = data / "movie-docs", runs / f"movie-docs-{seed}"
    memory = folder / "documents.jsonl"
    took = trained([folder / f"{hop}-hop" for hop in HOPS], model, memory=memory, threads=threads, seed=seed)
    test = questions(folder, "{}-hop/qa_test.txt")
    rows = [
        ["entity in brackets", *measured(test, model, memory), took],
        ["brackets removed", *measured(unmarked(test), model, memory), "the same model"],
    ]
    table(
        ["movie-docs test", *HEADER], rows + [[name, hits, "", "", "", "published"] for name, hits in PUBLISHED.items()]
    )
    print("These documents and questions are a stand-in, so the published figures are not comparable.")
