from html.parser import HTMLParser
from math import nan

import pytest

from kvmemnet import Answer, Fact, Progress, Question, pictures
from kvmemnet.evaluation.report import Outcome, report
from kvmemnet.evaluation.scores import WRONG
from kvmemnet.records import Mistake, Read

ODD = '</title><script>alert("x")</script><img src=x> {{ 1 }} &amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def pages(text, count):
    answer = Answer(text, [text] * count, 0.5, [Fact(text, text, 1)] * count, [[Read(text, f"{text}!", 0.25)] * count])
    outcomes = [Outcome(True, WRONG, 0.5, False, "misread")]
    mistakes = [Mistake(Question(text, answers=(text,) * count), "misread", answer, True)] * count
    return pictures.hops(answer), pictures.scores(report("", outcomes, [report(text, outcomes)]), [mistakes])


def test_users_text_stays_text_and_nothing_is_fetched():
    for html, times in zip(pages(ODD, 1), (7, 7)):
        page = Page(html)
        assert page.text.count(ODD) == times
        assert not page.tags & {"script", "img", "link"} and not {"src", "href"} & dict(page.attributes).keys()
        assert "url(" not in html


def test_undecodable_names_can_be_written():
    assert all(rb"caf\udce9" in html.encode() for html in pages("caf\udce9", 1))


def test_size_is_bounded():
    hops, scores = pages("word " * 2000, 5000)
    assert len(hops) < 60_000 and len(scores) < 3_000_000 and "and 4,970 more" in hops


def test_slots_are_shaded_by_weight():
    assert ("style", "--weight: 0.25") in Page(pages("Ana", 1)[0]).attributes


def test_curves_span_their_chart():
    history = [Progress(step, 10_000, 10 ** (-step / 5000), step // 5000 / 2) for step in range(10_001)]
    loss, accuracy = (value.split() for name, value in Page(pictures.curves(history)).attributes if name == "points")
    assert len(loss) <= pictures.MOST["points"] and loss[-1] == "340.0,200.0"
    assert accuracy == ["44.0,200.0", "192.0,106.0", "340.0,12.0"]


@pytest.mark.parametrize("history", [[], [Progress(0, 0, 0.0, None)], [Progress(1, 5, nan, None)]])
def test_curves_of_a_run_with_nothing_to_show(history):
    assert ("points", "") in Page(pictures.curves(history)).attributes
