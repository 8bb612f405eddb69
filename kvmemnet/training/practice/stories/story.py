"""One story: its cast, its numbered lines, and the habits of the person who types it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kvmemnet.training.practice.stories.wording import Wording

INVENTED = 0.35
_CONTRACTIBLE = re.compile(r"\b(where|who|what|he|she|it) is (?=\w)|\b(they are|I am) | is (?=\w)")
_FIRST_PERSON = {"I are ": "I am ", "are I": "am I", "I were ": "I was ", "were I": "was I"}
_OPEN_SLOT = re.compile(r"\{([xvn])\}")


class Name(NamedTuple):
    text: str  # as an answer spells it
    article: str = ""
    plural: bool = False
    pronoun: str = "it"

    @property
    def human(self) -> bool:
        return self.pronoun in ("he", "she")

    def __str__(self) -> str:
        return f"{self.article} {self.text}" if self.article else self.text


def _contract(match: re.Match[str]) -> str:
    if match[2]:
        return "I'm " if match[2] == "I am" else "they're "
    return f"{match[1]}'s " if match[1] else "'s "


class Story:
    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.random, self.pick, self.word = wording.random, wording.pick, wording.word
        self.lines: list[str] = []
        self.questions = 0
        self.subject: tuple[Name, ...] = ()  # whom a pronoun would mean
        self.subject_line = 0
        self._end = 0
        self._names: list[str] = []
        self._lower = self.random() < 0.15
        self._stops = self.random() < 0.8
        self._contracts = self.random() < 0.3
        self._apostrophes = self.random() < 0.7
        self._chatter = 0.27 if self.random() < 0.6 else 0.0
        self.trivia = self.random() < 0.55  # chatter may tell of likings, ages and friends, so these are not asked
        self.named: list[Name] = []
        self.alike = self.random() < 0.12  # names share words: Ana Ruiz and Ana Diaz, the red key and the blue key
        self._full_names: list[tuple[str, str]] = []

    def _claim(self, text: str) -> bool:
        """No name may end another: "the key" would be ambiguous beside "the red key"."""
        text = " " + text.lower()
        for other in self._names:
            if text.endswith(other) or other.endswith(text):
                return False
        self._names.append(text)
        return True

    def person(self, plain: bool = False) -> Name:
        sex, pronoun = self.pick((("women", "she"), ("men", "he")))
        text = self.wording.invent().title() if self.random() < INVENTED else self.word(sex)
        article, form = "", self.random()
        if self.alike and form < 0.7:
            first, last = text, self.word("surnames") if self.random() < 0.5 else self.wording.invent().title()
            if self._full_names:
                other = self.pick(self._full_names)
                first, last = (other[0], last) if self.random() < 0.6 else (first, other[1])
            self._full_names.append((first, last))
            text = f"{first} {last}"
        elif form < 0.08:
            text = f"{self.word(sex + '_titles')} {self.word('surnames') if form < 0.04 else text}"
        elif form < 0.16:
            text += " " + (self.word("surnames") if form < 0.12 else self.wording.invent().title())
        elif form < 0.24 and not plain:
            text, article = self.word(self.pick(("jobs", "roles"))), self.pick(("the", "the", "the", "my"))
        return Name(text, article, False, pronoun) if self._claim(text) else self.person(plain)

    def noun(self, kind: str, modifiers: str = "", like: Name | None = None) -> Name:
        """A place or a thing. It may share a word with `like`."""
        text = self.wording.invent() if self.random() < INVENTED else self.word(kind)
        if modifiers and like and " " in like.text and like.article and self.random() < 0.35 + 0.4 * self.alike:
            text = f"{self.word(modifiers)} {like.text.split()[-1]}"
        elif modifiers and like and like.text.count(" ") == 1 and " " not in text and self.random() < 0.7 * self.alike:
            text = f"{like.text.split()[0]} {text}"
        elif modifiers and self.random() < 0.3 + 0.5 * self.alike and text.count(" ") < 2:
            text = f"{self.wording.invent() if self.random() < 0.6 else self.word(modifiers)} {text}"
        elif kind == "things" and text[-1] in "nlrkt" and self.random() < 0.08:
            text += "s"
        plural = kind == "things" and text[-1] == "s" and text[-2] != "s" and " of " not in text
        if not self._claim(text):
            return self.noun(kind, modifiers)
        return Name(text, "the", plural, "them" if plural else "it")

    def thing(self, like: Name | None = None) -> Name:
        return self.noun("things", "thing_modifiers", like)

    def city(self) -> Name:
        text = self.wording.invent().title() if self.random() < INVENTED else self.word("proper_places")
        if self.random() < 0.15 and " " not in text:
            text += " " + self.word("regions")
        return Name(text) if self._claim(text) else self.city()

    def place(self, like: Name | None = None, bare: bool = False) -> Name:
        form = self.random()
        if form < 0.08:
            return self.city()
        if form < 0.13 and bare and self._claim(text := self.word("bare_places")):
            return Name(text)
        return self.noun("places", "place_modifiers", like)

    def animal(self) -> tuple[str, str]:
        """Its singular and its plural."""
        one, _, many = (self.wording.invent() if self.random() < 0.2 else self.word("animals")).partition("/")
        return (one, many or one + "s") if self._claim(one) else self.animal()

    def shortened(self, name: Name) -> Name:
        """Now and then the head noun alone, if nothing else in the story ends with it."""
        if self.random() < 0.2 and name.article and " of " not in name.text:
            head = name.text.split()[-1]
            if sum(other.endswith(" " + head) for other in self._names) == 1:
                return name._replace(text=head)
        return name

    def owner(self, people: list[Name]) -> str:
        """A possessive to stand before a thing."""
        person = self.pick(people)
        if self.random() < 0.3 and person.human and str(person).isalpha():
            return f"{person}'s"
        return self.pick(("her", "his", "my", "her", "his", "their"))

    def phrase(self, rule: str, plural: bool = False, **slots: object) -> str:
        pattern = self.wording.pattern(rule, plural or getattr(slots.get("p"), "plural", False))
        return pattern.format_map(slots)

    def loose(self, rule: str, about: Name | None = None, **slots: object) -> str:
        """A phrase whose other slots take new words and numbers."""

        def fill(match: re.Match[str]) -> str:
            if match[1] == "n":
                return str(2 + int(self.random() * self.pick((98, 2000))))
            return self.wording.invent() + ("ed" if match[1] == "v" else "")

        pattern = self.wording.pattern(rule, bool(about and about.plural))
        return _OPEN_SLOT.sub(fill, pattern).format(p=about, **slots)

    def chat(self, names: list[Name]) -> None:
        """Perhaps add sentences that bear on no question."""
        while self.random() < self._chatter:
            if names and self.random() < 0.75:
                name, other = self.pick(names), self.pick(names)
                rule = "trivia" if self.trivia and self.random() < 0.7 else "idle"
                if other == name or not other.human:
                    other = Name(self.wording.invent().title())
                self.tell(self.loose("remark" if name.pronoun in ("it", "them") else rule, name, q=other))
                self.subject = ()
            else:
                self.tell(self.loose("filler"))

    def tell(self, text: str, joint: str = "") -> int:
        """With a joint, the sentence runs on from the last line."""
        if joint:
            text = self.lines.pop().split(" ", 1)[1].removesuffix(".") + joint + text
        self.lines.append(f"{len(self.lines) + 1} {self._typed(text, '.')}")
        return len(self.lines)

    def state(self, rule: str, **slots: object) -> int:
        subject = slots.get("p")
        if str(subject) not in ("he", "she"):
            if isinstance(subject, Name) and (subject.human or subject.article):
                self.named.append(subject)
            self.chat(self.named)
        return self.tell(self.phrase(rule, False, **slots))

    def ask(self, text: str, answer: str = "", support: Iterable[int] = ()) -> None:
        if self.random() < 0.03:
            text = f"{self.phrase('lead')} {text}"
        numbers = " ".join(map(str, sorted(set(support)))) if answer else ""
        answer = answer.lower() if self._lower else answer
        self.lines.append(f"{len(self.lines) + 1} {self._typed(text, '?')}\t{answer}\t{numbers}")
        self.questions += 1
        self._end = len(self.lines)

    def text(self) -> str:
        """The lines up to the last question."""
        return "".join(f"{line}\n" for line in self.lines[: self._end])

    def _typed(self, text: str, stop: str) -> str:
        text = text.replace(" ,", ",").replace(" ;", ";").replace(" in home", " at home")
        if "I" in text:
            for wrong, right in _FIRST_PERSON.items():
                text = re.sub(rf"\b{wrong}\b", right, text) if wrong in text else text
        if " not" in text and self.random() < 0.45:
            text = re.sub(r"\b(is|are|did|does|could) not\b", r"\1n't", text)
        if self._contracts and self.random() < 0.7:
            text = _CONTRACTIBLE.sub(_contract, text, 1)
        if "'" in text and not self._apostrophes:
            text = re.sub(r"\b(where|who|what|s?he|isn|aren|didn|doesn|they)'", r"\1", text)
        text = text.lower() if self._lower else text[0].upper() + text[1:]
        return text + stop if self._stops else text


def indefinite(text: str) -> str:
    return f"{'an' if text[0] in 'aeiou' else 'a'} {text}"
