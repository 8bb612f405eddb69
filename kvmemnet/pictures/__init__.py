"""Answers, reports and training runs as self-contained HTML pages, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from math import isfinite
from typing import Any

import jinja2

from kvmemnet.pictures.charts import Chart, counts, powers, shares
from kvmemnet.records import Answer, Mistake, Progress, Report

# However large an answer or a data set is, a page shows at most so many of each thing.
MOST = {"characters": 400, "members": 30, "slots": 10, "facts": 12, "mistakes": 60, "points": 400}


def hops(answer: Answer) -> str:
    """The chain from question to answer. The answer must have been asked for with `explain`."""
    return _page("hops.html", answer=answer)


def scores(report: Report, mistakes: Sequence[Sequence[Mistake]]) -> str:
    """`mistakes` has a list for each of the report's sets. Each set's most confident ones are shown."""
    ranked = [
        [(part.name, mistake) for mistake in sorted(found, key=lambda mistake: -mistake.found.confidence)]
        for part, found in zip(report.sets, mistakes)
    ]
    bins = [(found.confidence, found.accuracy) for found in report.calibration]
    points = [(point.coverage, point.accuracy) for point in report.coverage]
    return _page(
        "scores.html",
        report=report,
        mistakes=[mistake for turn in zip_longest(*ranked) for mistake in turn if mistake],
        calibration=Chart(shares(), shares(), bins),
        sizes=[found.questions / report.questions for found in report.calibration],
        coverage=Chart(shares([x for x, _ in points]), shares([y for _, y in points]), points),
    )


def curves(history: Sequence[Progress]) -> str:
    """Loss and validation accuracy against steps."""
    steps = counts(max((progress.steps for progress in history), default=1))
    losses = [(progress.step, progress.loss) for progress in history if isfinite(progress.loss) and progress.loss > 0]
    checks: list[tuple[float, float]] = []
    for progress in history:  # a check's accuracy is repeated until the next one
        if progress.accuracy is not None and (not checks or progress.accuracy != checks[-1][1]):
            checks.append((progress.step, progress.accuracy))
    if checks and checks[-1][0] < history[-1].step:
        checks.append((history[-1].step, checks[-1][1]))
    return _page(
        "curves.html",
        last=history[-1] if history else None,
        loss=Chart(steps, powers([loss for _, loss in losses]), _thinned(losses)),
        accuracy=Chart(steps, shares([share for _, share in checks]), _thinned(checks)),
    )


def _thinned(points: Sequence[tuple[float, float]]) -> Sequence[tuple[float, float]]:
    return points[:: -(1 + len(points) // MOST["points"])][::-1]


def _page(name: str, **values: Any) -> str:
    page = _templates().get_template(name).render(values)
    return page.encode(errors="backslashreplace").decode()  # a file's name may hold undecodable bytes


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__name__, "")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals["most"] = MOST
    templates.filters["number"] = "{:,}".format
    templates.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    return templates
