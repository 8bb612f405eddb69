"""A grid of cells, from any format, to the facts of its tables or triples."""

from collections.abc import Iterable
from itertools import chain

from kvmemnet.readers import delimited, triples
from kvmemnet.readers.tables import read_table
from kvmemnet.records import Fact


def read_grid(
    rows: Iterable[delimited.Row],
    source: str,
    title: str,
    format: str | None,
    piped: bool = False,
    padded: bool = False,
) -> Iterable[Fact]:
    """`piped` rows are triples when in doubt. `padded` rows may run past their header, as a sheet's do."""
    sample, rest = delimited.below_title(rows, source)
    if not sample:
        return ()
    if format == "triples" or (format != "table" and triples.are_triples(sample, by_default=piped)):
        return triples.read_triples(sample, rest, source)
    header = sample[0][1]
    if padded:
        sample += rest
        header = header + [""] * (max(len(cells) for _, cells in sample) - len(header))
    return read_table(header, sample[1 : delimited.SAMPLE], chain(sample[delimited.SAMPLE :], rest), source, title)
