"""People who move between places and take, drop and give things."""

import re
from typing import Literal, NamedTuple

from kvmemnet.training.practice.stories.story import Name, Story, indefinite

Lines = tuple[int, ...]
MUSING = 0.06  # share of sentences that only look like events
_STRANDED = re.compile(r" (up|down|away|off|out|aside|back|over) (it|them)\b")  # nobody says "picked up it"


class Spot(NamedTuple):
    """What the text says about a location. Readers could disagree about an unclear one, so it is never asked."""

    kind: Literal["unknown", "unclear", "at", "either", "not"]
    places: tuple[Name, ...] = ()
    lines: Lines = ()

    @property
    def place(self) -> Name | None:
        return self.places[0] if self.kind == "at" else None


class Deed(NamedTuple):
    kind: str
    person: Name
    thing: Name
    receiver: Name | None
    lines: Lines


UNKNOWN, UNCLEAR = Spot("unknown"), Spot("unclear")


def _is_past(phrase: str) -> bool:
    return phrase.split(" ", 1)[0].endswith(("ed", "went", "took", "got", "ran", "put", "found", "left", "came"))


class World:
    """Each event changes the state and returns its verb phrase, or None where it would make no sense."""

    def __init__(self, story: Story, people: int, things: int, pronouns: float) -> None:
        self.story, self.pick, self.random, self.pronouns = story, story.pick, story.random, pronouns
        self.people = [story.person() for _ in range(people)]
        if self.random() < 0.05:
            self.people[0] = Name(self.pick(("I", "I", "you")), plural=True, pronoun="")
        self.places = [story.place(bare=True)]
        for _ in range(self.pick((2, 2, 3, 4))):
            self.places.append(story.place(self.places[-1], bare=True))
        self.things: list[Name] = []
        for _ in range(things):
            self.things.append(story.thing(self.things[-1] if self.things else None))
        self.furniture: dict[Name, str] = {}  # with the preposition that each takes
        self.seen: dict[Name, int] = {}
        self.spots: dict[Name, Spot] = {}
        self.holders: dict[Name, tuple[Name, Lines]] = {}
        self.trails: dict[Name, list[Spot]] = {}
        self.deeds: list[Deed] = []
        self.lines: Lines = ()  # the sentence being written, and those that its pronouns lean on
        self._it: tuple[Name, int] | None = None
        self._there: tuple[Name, int] | None = None
        self._open = ("", -1)  # the last event and its line, if another sentence may run on from it
        self._denied: dict[Name, Spot] = {}  # since each was last placed
        self._chain = 0

    def spot(self, name: Name) -> Spot:
        if name not in self.holders:
            return self.spots.get(name, UNKNOWN)
        holder, lines = self.holders[name]
        spot = self.spots.get(holder, UNKNOWN)
        return Spot(spot.kind, spot.places, spot.lines + lines)

    def held(self, person: Name) -> list[Name]:
        return [thing for thing, (holder, _) in self.holders.items() if holder == person]

    def step(self, events: list[str]) -> None:
        """Write one sentence."""
        story = self.story
        story.chat([*self.people, *self.people, *(name for name in self.things if name in self.seen)])
        last = len(story.lines)
        if self._it and self._it[1] != last:
            self._it = None
        while True:
            event = "muse" if self.random() < MUSING else self.pick(events)
            refer = bool(story.subject) and self._chain < 3 and self.random() < self.pronouns
            who = story.subject if refer else (self.pick(self.people),)
            if event == "pair" and not refer and len(self.people) > 1:
                who = tuple(story.wording.rng.sample(self.people, 2))
            refer = refer and all(person.pronoun for person in who)
            short = len(who) == 1 and event != "lie" and (refer or str(who[0]).isalpha())
            joined = (
                short and self._open[1] == last and self.random() < (0.5 if refer and self._open[0] == "deny" else 0.04)
            )
            line = last + (not joined)
            self.lines = (line, story.subject_line) if refer else (line,)
            if event == "lie":
                if text := self._lie():
                    story.tell(text)
                    story.subject = ()
                    return
            elif len(who) == 2:
                subject, text = self._pair(who, refer)
                break
            elif text := getattr(self, "_move" if event == "pair" else f"_{event}")(who[0]):
                subject = who[0].pronoun if refer else str(who[0])
                if event in ("move", "take", "drop") and self.random() < 0.3 and _is_past(text):
                    second = getattr(self, f"_{self.pick(events)}")
                    if second in (self._move, self._take, self._drop, self._put, self._give) and (
                        more := second(who[0])
                    ):
                        text += f" {story.phrase('and')} {more}"
                break
        if _is_past(text) and self.random() < 0.1:
            text = f"{story.phrase('adverb')} {text}"
        opener = story.phrase("opener") + " " if line > 1 and self.random() < (0.5 if refer else 0.15) else ""
        joint = self.pick((" ", " ", " ", ", ", ", ", ", and ", "; ", ", but ")) if joined else ""
        story.tell(f"{'' if joined else opener}{subject} {text}", joint)
        self._open = (event, -1 if joined else line)
        self._chain = self._chain + 1 if refer else 0
        if not refer:
            story.subject, story.subject_line = who, line
        for person in who:
            self.seen.setdefault(person, line)

    def _set(self, name: Name, spot: Spot) -> None:
        self.spots[name] = spot
        self._trace(name)
        for thing in self.held(name):
            self._trace(thing)

    def _trace(self, name: Name) -> None:
        spot, trail = self.spot(name), self.trails.setdefault(name, [])
        if spot.kind != "unknown" and (not trail or trail[-1].place != spot.place):
            trail.append(spot)

    def _arrive(self, name: Name, place: Name) -> None:
        self._there = None
        self._denied.pop(name, None)
        self._set(name, Spot("at", (place,), self.lines))

    def _elsewhere(self, *people: Name, home: bool = False) -> Name | None:
        taken = [self.spot(person).place for person in people]
        free = [place for place in self.places if place not in taken and (home or place.text != "home")]
        return self.pick(free) if free else None

    def _mention(self, thing: Name, pronoun: bool = True) -> str:
        last, self._it = self._it, (thing, self.lines[0])
        if pronoun and last and last[0] == thing and self.random() < 0.55:
            self.lines += (last[1],)
            return thing.pronoun
        known, form = thing in self.seen, self.random()
        self.seen.setdefault(thing, self.lines[0])
        if form < 0.3 and not known:
            return f"some {thing.text}" if thing.plural or form < 0.02 else indefinite(thing.text)
        if form > 0.84:
            return f"{self.story.owner(self.people)} {thing.text}"
        return str(thing)

    def _listed(self, things: list[Name], bare: bool = False) -> str:
        """Commas are not read, so a list without articles holds only single words and familiar compounds."""
        texts = [self._mention(thing, len(things) == 1 and not bare) for thing in things]
        familiar = self.story.wording.words["things"]
        if bare and all(" " not in thing.text or thing.text in familiar for thing in things):
            texts = [thing.text for thing in things]
        if len(things) == 1:
            return texts[0]
        self._it = None
        return f"{', '.join(texts[:-1])}{self.pick(('', '', ',')) if texts[2:] else ''} and {texts[-1]}"

    def _along(self, person: Name, thing: Name) -> list[Name]:
        """The thing, and at times another that is in hand."""
        held = self.held(person)
        other = self.pick(held) if thing in held and self.random() < 0.3 else thing
        return list(dict.fromkeys((thing, other)))

    def _say(self, rule: str, person: Name, **slots: object) -> str:
        text = self.story.phrase(rule, person.plural, **slots)
        return self._say(rule, person, **slots) if _STRANDED.search(text) else text

    def _move(self, person: Name) -> str | None:
        origin, place = self.spot(person).place, self._elsewhere(person, home=True)
        if not place:
            return None
        rule, form, there = "move", self.random(), self._there
        if there and there[1] == self.lines[0] - 1 and there[0] != origin and self.random() < 0.06:
            self.lines += (there[1],)
            return self._go(person, there[0], "move_there")
        leader = self.pick(self.people)
        if self.random() < 0.05 and leader.human and (goal := self.spot(leader).place) and goal != origin:
            self.lines += self.spot(leader).lines
            return self._go(person, goal, "move_after", q=leader)
        if self.random() < 0.04 and (side := Name(self.story.word("adverbial_places"))) != origin:
            return self._go(person, side, "move_adverbial", a=side)
        if place.text == "home":
            rule = "move_home"
        elif form < 0.04:
            return self._go(person, place, "move_invented", v=self.story.wording.invent() + "ed")
        elif form < (0.12 if person in self.seen else 0.18):
            if person not in self.seen and self.lines[0] not in self.seen.values():
                origin = self.pick(self.places)
                if origin != place:
                    self._arrive(person, origin)
            if origin in self.places and origin != place:
                return self._go(person, place, "move_from", m=origin)
        if place.article and form > 0.9:
            shown = self.pick((place.text, indefinite(place.text), f"{self.story.owner(self.people)} {place.text}"))
            return self._go(person, place, rule, l=shown)
        return self._go(person, place, rule)

    def _go(self, person: Name, place: Name, rule: str, **slots: object) -> str:
        self._arrive(person, place)
        self._there = (place, self.lines[0]) if rule == "move" else None
        return self._say(rule, person, **{"l": place} | slots)

    def _pair(self, who: tuple[Name, ...], refer: bool) -> tuple[str, str]:
        place = self._elsewhere(*who) or self.pick([place for place in self.places if place.text != "home"])
        for person in who:
            self._arrive(person, place)
        form, phrase = self.random(), self.story.phrase
        if not refer and form < 0.12 and who[1].pronoun:
            return str(who[0]), phrase("move_with", l=place, q=who[1])
        subject = phrase("both") if refer else phrase("pair", p=who[0], q=who[1])
        return subject, phrase("move_together" if form > 0.92 else "move", True, l=place)

    def _muse(self, person: Name) -> str | None:
        if not (place := self._elsewhere(person)) or not self.things:
            return None
        return self._say("muse", person, l=place, u=self.pick(self.things))

    def _deny(self, person: Name) -> str | None:
        spot = self.spot(person)
        if spot.place and spot.place not in self.places:
            return None
        place = self.pick(spot.places if spot.kind in ("at", "either") and self.random() < 0.7 else self.places)
        rest = tuple(other for other in spot.places if other != place)
        before = self._denied.get(person, UNKNOWN)
        self._denied[person] = Spot("not", (*before.places, place), before.lines + self.lines)
        if spot.kind == "either" and len(rest) == 1:
            self._set(person, Spot("at", rest, spot.lines + self.lines))
        elif spot.kind == "not" or not rest:
            self._set(person, self._denied[person])
        rule = self.pick(("leave", "leave", "depart")) if spot.place == place and self.random() < 0.5 else "absent"
        return self._say(rule, person, l=place)

    def _either(self, person: Name) -> str:
        one, other = self.story.wording.rng.sample(self.places, 2)
        self._denied.pop(person, None)
        self._set(person, Spot("either", (one, other), self.lines))
        return self._say("either", person, l=one, m=other)

    def _hold(self, person: Name, thing: Name) -> None:
        if self.spot(person).kind == "unknown" and self.spot(thing).kind != "unknown":
            self._set(person, UNCLEAR)
        self.holders.pop(thing, None)
        self.holders[thing] = (person, self.lines)
        self._trace(thing)

    def _reachable(self, person: Name) -> list[Name]:
        here = self.spot(person).place
        return [
            thing
            for thing in self.things
            if thing not in self.holders
            and (not here or (place := self.spot(thing).place) in (None, here) or place in self.furniture)
        ]

    def _take(self, person: Name) -> str | None:
        free, room = self._reachable(person), 5 - len(self.held(person))
        if not free or room < 1:
            return None
        things = self.story.wording.rng.sample(free, min(len(free), room, self.pick((1, 1, 1, 1, 1, 1, 2, 2, 3, 3))))
        rule, place = "take", self.spot(things[0]).place
        if len(things) == 1 and place in self.furniture and self.random() < 0.6:
            rule = "take_from"
        elif len(things) == 1 and things[0] not in self.seen and self.random() < 0.08:
            rule, place = "take_at", self.pick([place for place in self.places if place.text != "home"])
            self._arrive(person, place)
        text = self._listed(things, bare=rule == "take" and self.random() < (0.6 if things[1:] else 0.03))
        for thing in things:
            self._hold(person, thing)
            self.deeds.append(Deed("take", person, thing, None, self.lines))
        return self._say(rule, person, t=text, l=place)

    def _owned(self, person: Name, fresh: float = 0.0) -> Name | None:
        """A thing in hand, or at times one that the story has not named yet."""
        held = self.held(person)
        if self._it and self._it[0] in held and self.random() < 0.5:
            return self._it[0]
        if not held and self.random() < fresh:
            held = [thing for thing in self.things if thing not in self.seen]
        return self.pick(held) if held else None

    def _drop(self, person: Name) -> str | None:
        if not (thing := self._owned(person, 0.25 if self.spot(person).place else 0.0)):
            return None
        things, rule = self._along(person, thing), "drop" if thing in self.holders else "drop_new"
        text, spot = self._listed(things), self.spot(person)
        spot = spot._replace(lines=spot.lines + self.lines) if spot.kind in ("at", "unknown") else UNCLEAR
        for thing in things:
            self.holders.pop(thing, None)
            self._set(thing, spot)
            self.deeds.append(Deed("drop", person, thing, None, self.lines))
        return self._say(rule, person, t=text)

    def _lose(self, person: Name) -> str | None:
        if not (thing := self._owned(person)):
            return None
        text = self._mention(thing)
        del self.holders[thing]
        self._set(thing, UNCLEAR)
        self.deeds.append(Deed("lose", person, thing, None, self.lines))
        return self._say("lose", person, t=text)

    def _furnish(self) -> Name:
        if len(self.furniture) > 1 or (self.furniture and self.random() < 0.4):
            return self.pick(list(self.furniture))
        kind, preposition = self.pick((("containers", "in"), ("surfaces", "on")))
        place = self.story.noun(kind)
        self.furniture[place] = self.pick((preposition,) * 8 + ("inside" if kind == "containers" else "under",))
        return place

    def _put(self, person: Name) -> str | None:
        if not (thing := self._owned(person, 0.7)):
            return None
        here = self.spot(person)
        place = here.place or self._elsewhere()
        if not place or not place.article or self.random() < 0.65:
            place = self._furnish()
        elif not here.place:
            self._set(person, UNCLEAR)
        text = self._mention(thing)
        self.holders.pop(thing, None)
        self._arrive(thing, place)
        self.deeds.append(Deed("put", person, thing, None, self.lines))
        return self._say("put", person, t=text, l=place, i=self.furniture.get(place, "in"))

    def _lie(self) -> str | None:
        free = [thing for thing in self.things if thing not in self.holders]
        if not free:
            return None
        thing, self.lines = self.pick(free), self.lines[:1]
        keeper = self.pick(self.people)
        if thing not in self.seen and self.random() < 0.15 and keeper.human and len(self.held(keeper)) < 5:
            text = self._mention(thing, pronoun=False)
            self._hold(keeper, thing)
            self.seen.setdefault(keeper, self.lines[0])
            self.deeds.append(Deed("carry", keeper, thing, None, self.lines))
            return self._say("lie_with", thing, t=text, q=keeper)
        place = (self.random() < 0.5 and self._elsewhere(thing)) or self._furnish()
        text = self._mention(thing, pronoun=False)
        self._arrive(thing, place)
        return f"{text} {self._say('lie', thing, l=place, i=self.furniture.get(place, 'in'))}"

    def _carry(self, person: Name) -> str | None:
        thing, place = self._owned(person, 0.7), self._elsewhere(person)
        if not thing or not place:
            return None
        text = self._mention(thing)
        self._hold(person, thing)
        self.deeds.append(Deed("carry", person, thing, None, self.lines))
        return self._go(person, place, "carry", t=text)

    def _give(self, person: Name, taking: bool = False) -> str | None:
        other = self.pick(self.people)
        giver, receiver = (other, person) if taking else (person, other)
        thing = self._owned(giver, 0.6)
        if other == person or not other.pronoun or not thing or len(self.held(receiver)) > 4:
            return None
        one, two = self.spot(giver), self.spot(receiver)
        if one.place and two.place and one.place != two.place and self.random() < 0.6:
            return None
        things = [thing] if len(self.held(receiver)) > 3 else self._along(giver, thing)
        text = self._listed(things)
        if (one.kind == "unknown") != (two.kind == "unknown"):
            self._set(giver if one.kind == "unknown" else receiver, UNCLEAR)
        self.seen.setdefault(other, self.lines[0])
        for given in things:
            self._hold(receiver, given)
            self.deeds.append(Deed("give", giver, given, receiver, self.lines))
        rule = "receive" if taking else "give_to" if text == thing.pronoun or things[1:] else "give"
        if rule == "give" and other.human and self.story.subject == (other,) and self.random() < 0.4:
            self.holders[thing] = (other, (*self.lines, self.story.subject_line))
            return self._say("give", person, t=text, q="him" if other.pronoun == "he" else "her")
        return self._say(rule, person, t=text, q=other)

    def _receive(self, person: Name) -> str | None:
        return self._give(person, taking=True)
