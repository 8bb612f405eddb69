"""Text to words, alike in every language: letter case, accents and punctuation are dropped."""

import unicodedata

import regex

# Scripts written without spaces give one word a character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.VERSION1)
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}
_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def words(text: str) -> list[str]:
    """One folded word for each match of WORD, so a word's position leads back to its spelling."""
    if text.isascii():
        return text.lower().translate(_ASCII_GAPS).split()
    return [unicodedata.normalize("NFKD", word).casefold().translate(_ACCENTS) for word in WORD.findall(text)]


def fold(text: str) -> str:
    """The form in which two spellings of a name are equal. A name of signs alone, such as "$", is kept."""
    return " ".join(words(text)) or text.strip()


def spelling(text: str, first: int, last: int) -> str:
    """The words from first to last, as written in the text."""
    spans = [match.span() for match in WORD.finditer(text)]
    return text[spans[first][0] : spans[last][1]]
