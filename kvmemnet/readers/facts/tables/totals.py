"""The rows of a table that only sum up others. Arithmetic finds them in any language; a word only helps."""

import re
from typing import NamedTuple

from kvmemnet.readers.cells import are_figures, at, column_values, first_text, is_figure, is_lone, is_missing, is_word

_TOTAL_WORDS = (
    r"(?:grand |sub[- ]?|sous-|eind)?tota(?:l[est]?|al|ux|les)|sum|summ[ae]|somm[ae]|s[ou]ma"
    r"|(?:ins)?gesamt(?:summe|ergebnis)?|(?:zwischen|end|del)summ[ae]|i alt|yhteensä|razem|ogółem|celkem|spolu"
    r"|összesen|ukupno|(?:genel |ara )?toplam|jumlah|tổng(?: cộng)?|σύνολο|итого?|всего|разом|усього|कुल|합계|소계|총계"
    r"|(?:ال)?مجموع|(?:ال)?إجمالي|סה.כ"
)
_UNSPACED_TOTAL_WORDS = "[合小総總总][計计]|รวม"
_AVERAGE_WORDS = r"average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|m[eé]dia|gemiddelde|średnia|среднее|平均"
_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORDS})\b|{_UNSPACED_TOTAL_WORDS}", re.IGNORECASE)
_AVERAGE = re.compile(rf"\b(?:{_AVERAGE_WORDS})\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?P<before>[^\d.]*)(?P<digits>\.?\d[\d.,:'’\s]*)(?P<after>\D*)")
_DECIMAL_COMMA = re.compile(r",(?:\d\d?|\d{4,})(?!\d|,)|\.\d{3}[.,]|(?<!\d)0,")
_MAX_DIGITS = 30
_MAX_LABEL = 60  # characters
_MAX_COLUMNS = 20  # of numbers, that are added up
_MAX_RUNS = 8  # subtotals that a total of the next level may span
_NEAR, _FAR_ABOVE = 0.9, 10  # times
_SAMPLE = 100  # rows that show what a column holds

# How unlikely the sums must be as chance, in digits that agree, where no word says that the row is a total.
# A row is bare if it leaves out what describes the other rows. Any row of a table may be tried, but only one is last.
_WEAK, _STRONG, _CERTAIN = 2.5, 4, 8
_DIGITS_NEEDED = {  # by whether the row is bare, and whether it is last
    (True, True): _WEAK,
    (True, False): _STRONG,
    (False, True): _STRONG,
    (False, False): _CERTAIN,
}


class _Number(NamedTuple):
    value: float
    step: float  # of its last digit


class _Fit(NamedTuple):
    """How a row's numbers compare with the sums of some other rows."""

    hits: int = 0  # columns that agree
    misses: int = 0
    digits: float = 0  # that agree, with more for many addends


def is_total_label(text: str, exactly: bool = False) -> bool:
    if exactly:
        return bool(_TOTAL.fullmatch(text.strip(" :*")))
    return len(text) <= _MAX_LABEL and bool(_TOTAL.search(text))


def find_totals(rows: list[list[str]], is_end: bool = True, is_start: bool = True) -> set[int]:
    """The positions of totals, subtotals and averages. The rows may be only the end, start or middle of a table."""
    table = _Table(rows)
    if not table.numbers:  # as when they are all formulas without a value
        ends_in_word = is_end and len(rows) > 1 and is_lone(rows[-1])
        return {len(rows) - 1} if ends_in_word and is_total_label(first_text(rows[-1]), exactly=True) else set()
    totals = _regular_subtotals(table)
    groups = _Groups(table)
    for position in range(len(rows)):
        is_last = is_end and position == len(rows) - 1
        if position in totals or _is_total(groups, position, is_last, is_start):
            totals.add(position)
            groups.close()
        else:
            groups.add(position)
    if is_start and is_end and _opens_with_total(table, totals):
        totals.add(0)
    return totals


def _has_thousands_dots(values: list[str]) -> bool:
    """As in 800 and 1.200, where decimals would have been written alike."""
    dotted = [value for value in values if "." in value]
    return 0 < len(dotted) < len(values) and all(re.search(r"(?<![\d,])[1-9]\d{0,2}\.\d{3}(?!\d)", v) for v in dotted)


def _number(cell: str, mark: str) -> _Number | None:
    """`mark` is the decimal one. Hours and minutes count as hours."""
    if cell.isdecimal() and len(cell) <= _MAX_DIGITS:
        return _Number(float(cell), 1)
    if not (found := _NUMBER.fullmatch(cell)) or len(cell) > _MAX_DIGITS or not is_figure(cell):
        return None
    sign = -1 if re.search("[-−(]", found["before"]) or found["after"].startswith("-") else 1
    digits = re.sub(rf"[^\d:{mark}]", "", found["digits"]).replace(mark, ".")
    try:
        value = sum(float(part) / 60**place for place, part in enumerate(digits.split(":")))
    except ValueError:  # a date such as 1.2.2024
        return None
    return _Number(sign * value, 10 ** -len(digits.partition(".")[2]) / 60 ** digits.count(":"))


class _Table:
    """The numbers of a table, and the columns that describe its rows."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows, sample = rows, rows[:_SAMPLE]
        upper_rows = sample[: len(sample) // 2 + 1]  # totals lie lower, and may be half of a short table
        self.numbers: dict[int, list[_Number | None]] = {}
        self.labelling: list[int] = []  # where a word such as "Total" may stand: words, dates and the first column
        self.describing: list[int] = []  # those of them that most rows fill
        self.of_figures: set[int] = set()
        for column in range(max(map(len, sample), default=0)):
            if not (values := column_values(sample, column)):
                continue
            mark = "," if any(map(_DECIMAL_COMMA.search, values)) or _has_thousands_dots(values) else "."
            numbers = [number for value in values if (number := _number(value, mark))]
            upper_half = values[: len(values) // 2 + 1]
            is_numeric = 2 * sum(bool(_number(value, mark)) for value in upper_half) > len(upper_half)
            is_first = not self.labelling
            is_key = is_first and numbers[:-1] in (sorted(numbers[:-1]), sorted(numbers[:-1], reverse=True))
            if is_numeric and not is_key and len(self.numbers) < _MAX_COLUMNS:
                self.numbers[column] = [_number(at(cells, column), mark) for cells in rows]
            if is_first or not is_numeric:
                self.labelling.append(column)
                if any(2 * len(column_values(part, column)) >= len(part) for part in (sample, upper_rows)):
                    self.describing.append(column)
                if are_figures(values):
                    self.of_figures.add(column)

    def labels(self, position: int) -> list[str]:
        """A row's own texts. Those that it shares with the row above, before any other, only name its group."""
        cells, above = self.rows[position], self.rows[position - 1] if position else []
        labels: list[str] = []
        group: list[str] = []
        for column in self.labelling:
            cell = at(cells, column)
            if is_missing(cell) or cell in labels or column in self.numbers and self.numbers[column][position]:
                continue
            (labels if labels or cell != at(above, column) else group).append(cell)
        return (labels or group[-1:]) + self.words_among_numbers(position)

    def words_among_numbers(self, position: int) -> list[str]:
        """An invoice has "Total" beside the amount, in a column of prices."""
        cells = self.rows[position]
        others = (column for column, numbers in self.numbers.items() if not numbers[position])
        words = (at(cells, column) for column in others if column not in self.labelling)
        own = {at(cells, column) for column in self.labelling}
        return [*dict.fromkeys(word for word in words if is_word(word) and word not in own)]

    def is_bare(self, position: int) -> bool:
        cells = self.rows[position]
        lacking = [
            column
            for column in self.describing
            if is_missing(at(cells, column)) or column in self.of_figures and is_word(cells[column])
        ]
        return bool(lacking) and len(self.labels(position)) <= 1


class _Sums:
    """Of some rows, for each column of numbers."""

    def __init__(self, table: _Table) -> None:
        self.table, self.rows = table, 0
        self.sums = dict.fromkeys(table.numbers, 0.0)
        self.counts = dict.fromkeys(table.numbers, 0)
        self.addends = dict.fromkeys(table.numbers, 0)  # those that are not 0
        self.largest = dict.fromkeys(table.numbers, 0.0)

    def add(self, position: int) -> None:
        self.rows += 1
        for column, numbers in self.table.numbers.items():
            if number := numbers[position]:
                self.sums[column] += number.value
                self.counts[column] += 1
                self.addends[column] += number.value != 0
                self.largest[column] = max(self.largest[column], number.value)

    def _compared(self, position: int) -> list[tuple[int, _Number]]:
        cells = ((column, numbers[position]) for column, numbers in self.table.numbers.items())
        return [(column, number) for column, number in cells if number and self.addends[column]]

    def fit(self, position: int, is_rounded: bool = False) -> _Fit:
        """Rounded numbers may be off by half a step each, and most of that cancels out."""
        hits, misses, digits = 0, 0, 0.0
        for column, number in self._compared(position):
            addends = self.addends[column]
            slack = addends**0.5 * 0.75 if is_rounded and abs(number.value) >= 50 * number.step else 0.01
            if abs(number.value - self.sums[column]) > slack * number.step:
                misses += 1
                continue
            hits += 1
            if addends > 1:
                written = str(round(abs(number.value) / number.step))
                digits += len(written.rstrip("0")) + written.endswith("0") / 2 + min(addends - 2, 2)
        return _Fit(hits, misses, digits)

    def is_mean(self, position: int) -> bool:
        return self.rows > 1 and any(
            abs(number.value - self.sums[column] / self.counts[column]) <= number.step / 2 + 1e-9
            for column, number in self._compared(position)
        )

    def is_above_each(self, position: int) -> bool:
        return any(number.value > self.largest[column] for column, number in self._compared(position))

    def is_near_or_above(self, position: int) -> bool:
        near = [number.value >= _NEAR * self.sums[column] > 0 for column, number in self._compared(position)]
        return self.rows > 2 and 2 * sum(near) > len(near)

    def is_above_all(self, position: int) -> bool:
        """Whether it could sum these rows and earlier ones, and is far too large to be one of them."""
        return any(
            number.value + number.step > self.sums[column] > _FAR_ABOVE * self.largest[column] > 0
            for column, number in self._compared(position)
        )


class _Groups:
    """The runs of rows that a total could sum: those since the last total, since each earlier one, and all."""

    def __init__(self, table: _Table) -> None:
        self.table, self.everything = table, _Sums(table)
        self.runs = [self.everything]
        self.has_totals = False

    def add(self, position: int) -> None:
        for run in self.runs:
            run.add(position)

    def follows_total(self) -> bool:
        return self.has_totals and not self.runs[-1].rows

    def close(self) -> None:
        self.has_totals = True
        if self.runs[-1].rows:
            self.runs = [self.everything, *self.runs[1:][-_MAX_RUNS:], _Sums(self.table)]


def _regular_subtotals(table: _Table) -> set[int]:
    """The bare rows, if there are several and every one of them is a sum: too much for chance, however small."""
    bare = {position for position in range(len(table.rows)) if table.is_bare(position)}
    bare = {position for position in bare if any(numbers[position] for numbers in table.numbers.values())}
    if len(bare) < 2:
        return set()
    groups, digits = _Groups(table), 0.0
    for position in range(max(bare) + 1):
        if position not in bare:
            groups.add(position)
            continue
        fit = max(run.fit(position) for run in groups.runs)
        if not fit.hits:
            return set()
        digits += fit.digits
        groups.close()
    return bare if digits >= _WEAK else set()


def _is_total(groups: _Groups, position: int, is_last: bool, is_start: bool) -> bool:
    table = groups.table
    labels, is_bare = table.labels(position), table.is_bare(position)
    is_beside_amount = is_bare and bool(table.words_among_numbers(position))
    if is_beside_amount and groups.follows_total():  # the tax under a subtotal, and what is then due
        return True
    if any(map(is_total_label, labels)):
        return _is_worded_total(groups, position, is_last, is_start)
    if len(labels) > 1:
        return False
    if labels and _AVERAGE.search(labels[0]):
        return any(run.is_mean(position) for run in groups.runs)
    if is_last and is_bare and not is_start:
        return groups.everything.is_above_all(position)
    needed = _DIGITS_NEEDED[is_bare, is_last or is_beside_amount]
    fits = ((run.fit(position), run.rows) for run in groups.runs)
    # One sum of two rows is no sign in a full row: 3333 follows 1111 and 2222 in many a list of codes.
    telling = (fit for fit, rows in fits if is_bare or rows > 2 or fit.hits > 1)
    return any(fit.digits >= needed and fit.hits > fit.misses - is_bare for fit in telling)


def _is_worded_total(groups: _Groups, position: int, is_last: bool, is_start: bool) -> bool:
    """A product may be called Total, so the numbers or the empty cells have to agree with the word."""
    table = groups.table
    labels = table.labels(position)
    fits = [run.fit(position, is_rounded=len(labels) == 1) for run in groups.runs if run.rows]
    if len(labels) > 1:
        return any(fit.digits >= _STRONG for fit in fits)
    is_exact, is_bare = is_total_label(labels[0], exactly=True), table.is_bare(position)
    if any(fit.digits or fit.hits > fit.misses and (is_bare or is_exact or groups.has_totals) for fit in fits):
        return True
    if labels[0].endswith(":") or table.rows[position].count(labels[0]) > 1:  # or merged across several columns
        return True
    if not is_start and (is_last or is_bare) and groups.everything.is_above_all(position):
        return True
    # A total may be out of date, may count rows that are not shown, or may be a formula that has no value.
    is_empty = not any(numbers[position] for numbers in table.numbers.values())
    if is_bare or is_last and groups.has_totals:
        return is_exact and (is_empty or groups.everything.is_above_each(position))
    return is_exact and is_last and (is_empty or groups.everything.is_near_or_above(position))


def _opens_with_total(table: _Table, totals: set[int]) -> bool:
    """As in official statistics."""
    labels = table.labels(0)
    if len(labels) != 1 or not is_total_label(labels[0]):
        return False
    others = _Sums(table)
    for position in range(1, len(table.rows)):
        if position not in totals:
            others.add(position)
    return others.fit(0, is_rounded=True).digits > 0
