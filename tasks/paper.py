"""Miller et al.'s network on knowledge bases and documents, beside their tables."""

from pathlib import Path

import click

import kvmemnet
from tasks.bench import benchmark, percent, table, trained

# Hits@1 on the dev questions of WikiMovies, from its own documents.
LAYOUTS = {"sentence": "52.4", "window": "66.8", "window-title": "74.1", "window-centre-title": "76.9"}


@benchmark
@click.option("--only", multiple=True, type=click.Choice(["metaqa", "wikimovies", "layouts"]))
@click.option("--seed", default=0)
def main(data: Path, runs: Path, threads: int, only: list[str], seed: int) -> None:
    """The paper's network on MetaQA 1-hop, WikiMovies' questions, and each layout of documents."""

    def row(name: str, folder: str, memory: str, published: str, **settings: str) -> list[str]:
        model, source = (
            runs / "-".join(["paper", folder.partition("/")[0], *settings.values(), str(seed)]),
            data / memory,
        )
        took = trained(data / folder, model, memory=source, network="paper", threads=threads, seed=seed, **settings)
        report = kvmemnet.evaluate(data / folder, model, source)
        return [name, percent(report.hits_at_1), published, percent(report.f1), percent(report.abstained), took]

    rows, parts = [], only or ["metaqa", "wikimovies", "layouts"]
    if "metaqa" in parts:
        rows.append(row("MetaQA 1-hop", "metaqa/1-hop", "metaqa/kb.txt", "95.8 to 96.2"))
    if "wikimovies" in parts:
        rows.append(row("WikiMovies, KB", "wikimovies", "metaqa/kb.txt", "93.9"))
    for layout, published in LAYOUTS.items() if "layouts" in parts else ():
        documents = "movie-docs/documents.jsonl"
        rows.append(row(f"movie-docs, {layout}", "movie-docs/1-hop", documents, published, slots=layout))
    table(["Test questions", "Hits@1", "Published", "Set F1", "No answer", "Training"], rows)
    if "layouts" in parts:
        print("movie-docs is a stand-in for WikiMovies' documents: compare the order of the layouts, not the scores.")
