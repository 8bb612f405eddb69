"""Questions about the shared world. Each returns None where the text leaves room for doubt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kvmemnet.training.practice.stories.story import Name
from kvmemnet.training.practice.stories.world import World

COUNTS = ("none", "one", "two", "three", "four", "five", "six")


class Query(NamedTuple):
    rule: str
    slots: dict[str, object]
    answer: str = ""
    lines: Sequence[int] = ()


def _person(world: World) -> Name:
    """Often the latest subject, as people ask about what they have just typed. At times a stranger."""
    form = world.random()
    if form < 0.03:
        return world.story.person()
    return world.pick(world.story.subject if form < 0.3 and world.story.subject else world.people)


def _thing(world: World) -> Name:
    return world.pick(world.things) if world.things and world.random() > 0.03 else world.story.thing()


def _asked(world: World, thing: Name) -> Name:
    if thing in world.seen:
        thing = world.story.shortened(thing)
    return thing._replace(article=world.story.owner(world.people)) if world.random() < 0.08 else thing


def _where(world: World, name: Name, rule: str, shown: Name) -> Query | None:
    spot = world.spot(name)
    if spot.kind == "unclear":
        return None
    return Query(rule if spot.place else "where?", {"p": shown}, spot.place.text if spot.place else "", spot.lines)


def where_person(world: World) -> Query | None:
    person = _person(world)
    return _where(world, person, "where_person?", person)


def where_both(world: World) -> Query | None:
    one, other = world.story.subject if len(world.story.subject) == 2 else (_person(world), _person(world))
    first, second = world.spot(one), world.spot(other)
    if one == other or not (one.human and other.human) or not first.place or first.place != second.place:
        return None
    return Query("where_both?", {"p": one, "q": other}, first.place.text, first.lines + second.lines)


def where_thing(world: World) -> Query | None:
    thing = _thing(world)
    query = _where(world, thing, "where?", _asked(world, thing))
    last = next((deed for deed in reversed(world.deeds) if deed.thing == thing), None)
    lately = query and last and last.kind in ("drop", "put") and max(query.lines, default=0) == last.lines[0]
    if query and last and lately and world.random() < 0.25:
        return query._replace(rule="where_left?", slots=query.slots | {"q": last.person})
    return query


def _is_at(world: World, name: Name) -> Query | None:
    spot, form = world.spot(name), world.random()
    former = [past.place for past in world.trails.get(name, ()) if past.place]
    place = world.pick(
        spot.places if spot.places and form < 0.45 else former if former and form < 0.65 else world.places
    )
    # The drawer may well be in the kitchen.
    if place not in (*world.places, *world.furniture):  # nobody is "in upstairs"
        return None
    if spot.kind == "unclear" or (spot.place in world.furniture) != (place in world.furniture):
        return None
    inside, outside = {"at": ("yes", "no"), "either": ("maybe", "no"), "not": ("no", "")}.get(spot.kind, ("", ""))
    return Query("is_at?", {"p": name, "l": place}, inside if place in spot.places else outside, spot.lines)


def person_at(world: World) -> Query | None:
    return _is_at(world, _person(world))


def visited(world: World) -> Query | None:
    """A story that tells of no visit does not rule one out."""
    person, place = _person(world), world.pick(world.places)
    spots = [spot for spot in world.trails.get(person, ()) if place in spot.places or spot.kind == "unclear"]
    if any(spot.kind != "at" for spot in spots):
        return None
    return Query("visited?", {"p": person, "l": place}, "yes" if spots else "", spots[0].lines if spots else ())


def thing_at(world: World) -> Query | None:
    return _is_at(world, _thing(world))


def who_at(world: World, count: bool = False) -> Query | None:
    place = world.pick(world.places)
    spots = {person: world.spot(person) for person in world.people}
    there = [person for person, spot in spots.items() if spot.place == place]
    if any(spot.kind in ("unclear", "either") for spot in spots.values()) or (count and not there):
        return None
    answer = COUNTS[len(there)] if count else ",".join(person.text for person in there)
    return Query("count_at?" if count else "who_at?", {"l": place}, answer, [n for p in there for n in spots[p].lines])


def count_at(world: World) -> Query | None:
    return who_at(world, count=True)


def what_at(world: World) -> Query | None:
    if not world.furniture:
        return None
    place = world.pick(list(world.furniture))
    there = [thing for thing in world.things if world.spot(thing).place == place]
    lines = [line for thing in there for line in world.spot(thing).lines]
    return Query("what_at?", {"l": place, "i": world.furniture[place]}, ",".join(t.text for t in there), lines)


def who_has(world: World) -> Query:
    thing = _thing(world)
    holder, lines = world.holders.get(thing, (Name(""), ()))
    return Query("who_has?", {"t": _asked(world, thing)}, holder.text, lines)


def has(world: World) -> Query | None:
    person, thing = _person(world), _thing(world)
    deeds = [deed for deed in world.deeds if deed.thing == thing]
    if thing in world.holders and world.random() < 0.4:
        person = world.holders[thing][0]
    slots: dict[str, object] = {"p": person, "t": thing}
    if person not in world.seen or thing not in world.seen:
        return Query("has?", slots)
    return Query("has?", slots, "yes" if thing in world.held(person) else "no", deeds[-1].lines) if deeds else None


def carried(world: World, count: bool = False) -> Query | None:
    person = _person(world)
    rule, held = "count?" if count else "list?", world.held(person)
    if person not in world.seen:
        return Query(rule, {"p": person})
    lines = [line for thing in held for line in world.holders[thing][1]]
    lines = lines or [line for deed in world.deeds if deed.person == person for line in deed.lines]
    if not lines and world.random() < 0.8:
        return None
    answer = COUNTS[len(held)] if count else ",".join(thing.text for thing in held) or "nothing"
    return Query(rule, {"p": person}, answer, lines or [world.seen[person]])


def count_carried(world: World) -> Query | None:
    return carried(world, count=True)


def _neighbour(world: World, name: Name, step: int) -> Query | None:
    rule, trail = "before?" if step < 0 else "after?", world.trails.get(name)
    if not trail:
        return Query(rule, {"p": name, "l": world.pick(world.places)})
    places = [spot.place for spot in trail]
    place = world.pick(places)
    if places.count(place) > 1 or any(other not in world.places for other in places):
        return None
    index = places.index(place)
    if not 0 <= index + step < len(trail):
        return Query(rule, {"p": name, "l": place}) if world.random() < 0.3 else None
    other = trail[index + step]
    return Query(rule, {"p": name, "l": place}, other.places[0].text, other.lines + trail[index].lines)


def person_before(world: World) -> Query | None:
    return _neighbour(world, _person(world), world.pick((-1, -1, -1, 1)))


def thing_before(world: World) -> Query | None:
    return _neighbour(world, _thing(world), -1)


def gift(world: World) -> Query | None:
    gifts = [deed for deed in world.deeds if deed.kind == "give"]
    rule = world.pick(("giver?", "receiver?", "gift?"))
    if not gifts or world.random() < 0.15:
        giver, thing, receiver = _person(world), _thing(world), _person(world)
        if giver == receiver or not receiver.pronoun or any(d.thing == thing or d.person == giver for d in gifts):
            return None
        return Query(rule, {"p": giver, "t": thing, "q": receiver})
    deed = world.pick(gifts)
    if sum(other.lines[0] == deed.lines[0] for other in gifts) > 1:
        return None
    # Some wordings name only the thing, so only the latest gift that fits is asked about.
    later = gifts[gifts.index(deed) + 1 :]
    if any(d.thing == deed.thing or (d.person, d.receiver) == (deed.person, deed.receiver) for d in later):
        return None
    answer = {"giver?": deed.person, "receiver?": deed.receiver or deed.person, "gift?": deed.thing}[rule]
    return Query(rule, {"p": deed.person, "t": deed.thing, "q": deed.receiver}, answer.text, deed.lines)


def handled(world: World) -> Query | None:
    """Who took or dropped what. It is asked only where no other deed could be meant."""
    if not world.deeds or (deed := world.pick(world.deeds)).kind not in ("take", "drop"):
        return None
    alike = ("take", "carry", "give") if deed.kind == "take" else ("drop", "put")
    rivals = [other for other in world.deeds if other.kind in alike and other is not deed]
    if world.random() < 0.5:
        others = [other for other in rivals if (other.receiver or other.person) == deed.person]
        if any((other.kind, other.lines) != (deed.kind, deed.lines) for other in others):
            return None
        answer = ",".join(dict.fromkeys(other.thing.text for other in (deed, *others)))
        return Query("took?" if deed.kind == "take" else "dropped?", {"p": deed.person}, answer, deed.lines)
    if any(other.thing == deed.thing for other in rivals):
        return None
    return Query("taker?" if deed.kind == "take" else "dropper?", {"t": deed.thing}, deed.person.text, deed.lines)


Asker = Callable[[World], Query | None]
