import pytest

from kvmemnet.errors import InputError
from kvmemnet.readers import read_facts


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.rst").write_text(text)
        return read_facts(tmp_path / "a.rst")

    return read


def test_sphinx_markup_keeps_its_text_and_its_lines(read):
    facts = read("""Tides
=====

See :ref:`the chart <chart>` and :func:`~tide.height`. It is by
Ola |surname| [1]_.

.. |surname| replace:: Berg
.. A comment.
.. toctree::

   other

.. function:: height(day)
   :noindex:

   Gives metres.

   .. versionadded:: 2.1

.. code-block:: python
   :linenos:

   height(3)

:Port: Wick

.. [1] A pilot.
""")
    assert [(fact.line, fact.text) for fact in facts] == [
        (4, "See the chart and height."),
        (4, "It is by Ola Berg."),
        (13, "height(day)"),
        (16, "Gives metres."),
        (18, "Added in version 2.1."),
        (23, "height(3)"),
        (25, "Port: Wick"),
        (27, "A pilot."),
    ]
    assert {fact.title for fact in facts} == {"Tides"}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("==== ====\nBoat Port\n==== ====\nTern Wick\nSkua Oban\n==== ====\n", 5),
        ("+----+----+\n|Boat|Port|\n+====+====+\n|Tern|Wick|\n+----+----+\n|Skua|Oban|\n+----+----+\n", 6),
        (
            ".. list-table::\n  :header-rows: 1\n\n"
            "  * - Boat\n    - Port\n  * - Tern\n    - Wick\n  * - Skua\n    - Oban\n",
            8,
        ),
        (".. csv-table::\n  :header: Boat, Port\n\n  Tern, Wick\n  Skua, Oban\n", 5),
    ],
)
def test_tables(read, text, line):
    last = read(text)[-1]
    assert (last.triple, last.line) == (("Skua", "Port", "Oban"), line)


def test_no_other_file_is_read(read, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.txt").write_text("Private.")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: yes\nraw_enabled: yes\n")
    directives = [".. include:: other.txt", ".. raw:: html\n   :file: other.txt", ".. csv-table::\n   :file: other.txt"]
    assert [fact.text for fact in read("\n\n".join(["Hello.", *directives]))] == ["Hello."]
    assert "line 3, 5, 8" in caplog.text


def test_what_would_take_too_long_is_refused(read):
    with pytest.raises(InputError, match="inline markup 5,000 times"):
        read("*a\n" * 6000)
    with pytest.raises(InputError, match="nested too deeply"):
        read("- " * 2000 + "Hello.")
