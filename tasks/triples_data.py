"""A seeded catalogue of invented films, of any size, with questions whose answers are known.

Directors, actors, studios and cities are drawn by Zipf's law, so a few are hubs, as every year and genre is.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kvmemnet import Question

SYLLABLES = [start + vowel for start in "b br d f g h k l m n p r s st t v z".split() for vowel in "aeiou"]
GENRES = "Drama Comedy Thriller Horror Romance Action Documentary Animation Western Musical War Mystery".split()
ACTORS = 4
PER_FILM = ACTORS + 6  # triples, counting the birthplace of one person
LARGEST = 1000  # answers of a sample question


def name(number: int, ending: str = "") -> str:
    """Two words, different for each number."""
    syllables: list[str] = []
    while number or len(syllables) < 4:
        number, digit = divmod(number, len(SYLLABLES))
        syllables.append(SYLLABLES[digit])
    return f"{''.join(syllables[::2])}{ending} {''.join(syllables[1::2])}".title()


def write_triples(path: Path, size: int, seed: int = 0, questions: int = 200) -> list[Question]:
    """Writes `size` lines of `subject|relation|object`. Returns questions of 1 to 3 hops, with no brackets.

    A question starts from a film drawn at random, so it meets each hub as often as the facts do. One with more than
    `LARGEST` answers is drawn again, since the time to list them would say nothing of the time to find them.
    """
    rng, films = np.random.default_rng(seed), size // PER_FILM
    if films < 10:
        raise ValueError(f"a catalogue needs at least {10 * PER_FILM} triples")

    def zipf(count: int, *shape: int) -> np.ndarray:
        return ((count + 1) ** rng.random((films, *shape))).astype(np.int64) - 1

    director, writer, studio, city = zipf(films), zipf(films), zipf(films // 10), zipf(films // 10)
    cast = (zipf(films - ACTORS, ACTORS) + np.arange(ACTORS)) % films
    cast = np.maximum.accumulate(np.sort(cast) - np.arange(ACTORS), 1) + np.arange(ACTORS)  # no actor twice
    year, genre = 2025 - zipf(100), zipf(len(GENRES))

    def film(number: int) -> str:
        return name(int(number), "x")

    def person(number: int) -> str:
        return name(int(number), "n")

    def born(number: int) -> str:
        return name(int(city[number]), "l")

    def owner(number: int) -> str:
        return f"{name(int(studio[number]))} Pictures"

    with path.open("w", encoding="utf-8") as file:
        for n in range(films):
            facts = [("directed_by", person(director[n])), ("written_by", person(writer[n])), ("produced_by", owner(n))]
            facts += [("release_year", str(year[n])), ("has_genre", GENRES[genre[n]])]
            facts += [("starred_actors", person(actor)) for actor in cast[n]]
            title = film(n)
            file.writelines(f"{title}|{relation}|{value}\n" for relation, value in facts)
            file.write(f"{person(n)}|born_in|{born(n)}\n")
        file.writelines(f"{film(n)}|in_language|English\n" for n in range(size % PER_FILM))

    asked: list[Question] = []
    while len(asked) < questions:
        n = int(rng.integers(films))
        made = np.flatnonzero(director == director[n])
        others = made[made != n]
        shapes: list[tuple[str, Callable[[int], str], Any]] = [
            (f"who directed {film(n)}", person, [director[n]]),
            (f"who acted in {film(n)}", person, cast[n]),
            (f"what year was {film(n)} released", str, [year[n]]),
            (f"what genre is {film(n)}", GENRES.__getitem__, [genre[n]]),
            (f"where was {person(director[n])} born", born, [director[n]]),
            (f"where was the director of {film(n)} born", born, [director[n]]),
            (f"what films did {person(director[n])} direct", film, made),
            (f"which films have the same director as {film(n)}", film, others),
            (f"who wrote the films that share a director with {film(n)}", person, writer[others]),
        ]
        text, spell, numbers = shapes[len(asked) % len(shapes)]
        if 0 < len(numbers) <= LARGEST:
            asked.append(Question(text, answers=tuple(dict.fromkeys(map(spell, numbers)))))
    return asked
