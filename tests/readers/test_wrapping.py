import textwrap

import pytest

from kvmemnet.readers import read_facts, sentences

PARAGRAPHS = [
    [
        "The harbour was dredged last winter by a firm from Aberdeen - the work took Ola Berg and her crew 45 days.",
        "It was paid for by Northern Mutual, which lent 2 million pounds under section 7.",
        "Dr. Ivo Sand opened it.",
    ],
    ["Der Hafen wurde im letzten Winter von einer Firma aus Bremen vertieft, und die Arbeit dauerte 45 Tage."],
    ["Гавань углубили прошлой зимой, и работа заняла у бригады Ольги Берг почти 45 дней без выходных."],
]


@pytest.mark.parametrize("paragraph", PARAGRAPHS)
@pytest.mark.parametrize("indent", ["", "    ", "> "])
def test_wrapping_at_any_width_changes_nothing(paragraph, indent):
    for width in range(50, 90):
        wrapped = textwrap.fill(" ".join(paragraph), width, initial_indent=indent, subsequent_indent=indent)
        assert sentences(wrapped) == paragraph, wrapped


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "去年冬天，港口由一家来自北方的公司疏浚，这项工\n作花了四十五天。",
            "去年冬天，港口由一家来自北方的公司疏浚，这项工作花了四十五天。",
        ),
        ("The office is open to all who are part-\ntime staff.", "The office is open to all who are part-time staff."),
    ],
)
def test_a_break_within_a_word_leaves_no_space(text, expected):
    assert sentences(text) == [expected]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.rst"])
@pytest.mark.parametrize(
    "notes",
    [
        ["Ropes are in the shed", "Ola has the key", "3 fenders are missing"],
        ["the spare key is under the blue pot by the back door", "the boiler was serviced in march last year"],
        ["The spare key is under the blue pot by the back door of number five", "My dentist is Ivo Sand"],
    ],
)
def test_notes_without_stops_stay_apart(tmp_path, name, notes):
    (tmp_path / name).write_text("\n".join(notes))
    assert [fact.text for fact in read_facts(tmp_path / name)] == notes


def test_an_email_keeps_its_headers_and_greetings_apart():
    email = """From: Ola Berg <ola@example.org>
Subject: Dredging of the inner harbour and the approach channel
Date: 3 May

Hi Ivo,

The dredger comes on Monday, so please move the Petrel over to North
Quay before then.
"""
    assert sentences(email)[1:] == [
        "Subject: Dredging of the inner harbour and the approach channel",
        "Date: 3 May",
        "Hi Ivo,",
        "The dredger comes on Monday, so please move the Petrel over to North Quay before then.",
    ]


@pytest.mark.parametrize("markup", ["<pre>{}\n{}</pre>", "<p>{}<br>{}</p>"])
def test_wrapped_text_in_html(tmp_path, markup):
    lines = "The dredger comes on Monday, so please move both of the boats to the", "North Quay before the tide turns."
    (tmp_path / "a.html").write_text(markup.format(*lines))
    assert [fact.text for fact in read_facts(tmp_path / "a.html")] == [" ".join(lines)]


def test_a_stray_break_in_a_paragraph_on_one_line_cuts_no_sentence():
    opening = "The harbour was dredged last winter by a firm from the north, and the work took forty-five days."
    rest = "The whole of it, with the new lamps on both quays, came to just under"
    assert sentences(f"{opening} {rest}\n$500,000.") == [opening, f"{rest} $500,000."]
