"""The word lists and sentence patterns, and random draws from them."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")
Choice = list[list["str | Choice"]]

_POOL = 4000  # expansions kept for each rule: drawing a kept one is far faster than expanding anew
_TOKEN = re.compile(r"<[\w?]+>|[()\[\]|]|[^()\[\]|<]+")
_AGREEMENT = re.compile(r"(\w+)/(\w+)")


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _split(entry: Any) -> Any:
    if isinstance(entry, str):
        return [item.strip() for item in entry.split(",")]
    return {k: _split(v) for k, v in entry.items()} if isinstance(entry, dict) else [_split(v) for v in entry]


def _parse(tokens: Iterator[str]) -> Choice:
    choice: Choice = [[]]
    for token in tokens:
        if token in ")]":
            break
        if token == "|":
            choice.append([])
        else:
            choice[-1].append(
                _parse(tokens) if token == "(" else [[_parse(tokens)], [], [], []] if token == "[" else token
            )
    return choice


class Wording:
    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        self.random = self.rng.random
        self.words: dict[str, Any] = _split(_load("words"))
        patterns = _load("events") | _load("facts") | _load("prose")
        self._rules = {name: _parse(iter(_TOKEN.findall("|".join(rule)))) for name, rule in patterns.items()}
        self._pools: dict[tuple[str, bool], dict[int, str]] = {}
        self._used = set(re.findall(r"\w+", f"{self.words} {patterns}".lower()))
        self._syllables = [onset + vowel for onset in self.words["onsets"] for vowel in self.words["vowels"]]

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.random() * len(items))]

    def word(self, kind: str) -> str:
        return self.pick(self.words[kind])

    def invent(self) -> str:
        """A pronounceable word that has not been used before."""
        word = self.pick(self._syllables)
        while True:
            word += self.pick(self._syllables) + self.word("codas")
            if len(word) > 5 and word not in self._used:
                self._used.add(word)
                return word

    def pattern(self, rule: str, plural: bool = False) -> str:
        """One wording of a rule, with its slots still open."""
        pool = self._pools.setdefault((rule, plural), {})
        index = int(self.random() * _POOL)
        if index not in pool:
            text = _AGREEMENT.sub(r"\2" if plural else r"\1", self._expand(self._rules[rule]))
            pool[index] = " ".join(text.split())
        return pool[index]

    def _expand(self, choice: Choice) -> str:
        text = ""
        for part in self.pick(choice):
            if isinstance(part, list):
                text += self._expand(part)
            else:
                text += self._expand(self._rules[part[1:-1]]) if part[0] == "<" else part
        return text
