"""Stories outside the shared world. Each tells its facts, then returns the people or things that it named and a
source of questions."""

from collections.abc import Callable

from kvmemnet.training.practice.stories.questions import Query
from kvmemnet.training.practice.stories.story import Name, Story, indefinite

Told = tuple[list[Name], Callable[[], Query | None]]
_STEPS = {"n": 1j, "s": -1j, "e": 1 + 0j, "w": -1 + 0j}
_TOUCHING = ("just", "directly", "on top")  # these would be false across two steps
_HABITS = ("fears", "eats", "chases", "hates", "likes")
_OPPOSITE = dict(zip("nsew", "snwe"))


def _shuffled(story: Story, items: list) -> list:
    story.wording.rng.shuffle(items)
    return items


def times(story: Story) -> Told:
    scale = story.wording.words[story.pick(("hours", "hours", "hours", "nights", "days", "spans", "parts"))]
    people = [story.person() for _ in range(story.pick((1, 1, 2, 2, 3)))]
    places = [story.place() for _ in range(5)]
    sample = story.wording.rng.sample
    visits = [
        (person, time, place)
        for person in people
        for time, place in zip(sample(range(len(scale)), story.pick((2, 2, 3, 3, 4))), sample(places, 4))
    ]
    if story.random() < 0.3:
        visits.sort(key=lambda visit: visit[1])
    else:
        _shuffled(story, visits)
    lines: dict[tuple[Name, int], tuple[Name, int]] = {}
    previous = None
    for person, time, place in visits:
        subject = Name(person.pronoun) if person == previous and story.random() < 0.35 else person
        rule, when = "timed", scale[time]
        if when.startswith("in the") and story.random() < 0.3:
            rule, when = "spent", when.removeprefix("in ")
        lines[person, time], previous = (place, story.state(rule, p=subject, l=place, w=when)), person

    def query() -> Query | None:
        person, time, place = story.pick(visits)
        rule = story.pick(("timed?", "timed?", "timed?", "before?", "before?", "before?", "after?", "where?", "when?"))
        known = sorted(t for p, t in lines if p == person)
        if story.random() < 0.04:
            return Query(rule, {"p": story.person(), "l": place, "w": scale[time]})
        if rule == "when?":
            answer = scale[time].removeprefix("on ").removeprefix("in the ").removeprefix("at ")
            return Query(rule, {"p": person, "l": place}, answer, [lines[person, time][1]])
        wanted = {
            "timed?": [story.pick(range(len(scale)))],
            "before?": [t for t in known if t < time][-1:],
            "after?": [t for t in known if t > time][:1],
            "where?": known[-1:],
        }[rule]
        slots: dict[str, object] = {"p": person, "l": place, "w": scale[wanted[0] if wanted else 0]}
        if not wanted or wanted[0] not in known:
            return Query(rule, slots)
        found, line = lines[person, wanted[0]]
        return Query(rule, slots, found.text, [line, lines[person, time][1]][: 1 + (rule in ("before?", "after?"))])

    return people, query


def _map(story: Story, names: list[Name], table: str, rules: tuple[str, ...]) -> Told:
    """A tree on a grid, in which only linked cells touch, so that each route is the only one."""
    phrases, cells, links = story.wording.words[table], {0j: names[0]}, []
    apart = names[-2:] if len(names) > 3 and story.random() < 0.2 else []
    while len(cells) < len(names) - len(apart):
        origin, way = story.pick(list(cells)), story.pick("nsew")
        cell = origin + _STEPS[way]
        if cell not in cells and sum(cell + step in cells for step in _STEPS.values()) == 1:
            cells[cell] = names[len(cells)]
            links.append((cells[origin], way, cells[cell]))
    if apart:
        links.append((apart[0], story.pick("nsew"), apart[1]))
    exits: dict[Name, dict[str, tuple[Name, int]]] = {name: {} for name in names}
    for start, way, end in _shuffled(story, links):
        if story.random() < 0.5:
            start, way, end = end, _OPPOSITE[way], start
        line = story.state("beside", p=end, d=story.pick(phrases[way]), q=start)
        exits[start][way], exits[end][_OPPOSITE[way]] = (end, line), (start, line)

    def query() -> Query | None:
        rule, way, start = story.pick(rules), story.pick("nsew"), story.pick(names)
        routes: dict[Name, tuple[str, tuple[int, ...]]] = {start: ("", ())}
        for here in (frontier := [start]):
            for step, (there, line) in exits[here].items():
                if there not in routes:
                    routes[there] = (routes[here][0] + step, (*routes[here][1], line))
                    frontier.append(there)
        if rule in ("beside?", "beside_what?"):
            if story.random() < 0.6:
                way = story.pick(list(exits[start]))
            found, line = exits[start].get(way, (Name(""), 0))
            if not line and any(way in route for route, _ in routes.values()):
                return None
            phrase = story.pick(phrases[way if rule == "beside?" else _OPPOSITE[way]])
            return Query(rule, {"p": start, "q": start, "d": phrase}, found.text, [line])
        end = story.place() if story.random() < 0.04 else story.pick(names)
        route, lines = routes.get(end, ("", ()))
        if end == start or len(route) > (3 if story.random() < 0.1 else 2):
            return None
        if rule == "path?":
            if len(route) == 1 and story.random() < 0.5:
                return None
            return Query(rule, {"p": start, "q": end}, ",".join(route), lines)
        if route:
            way = story.pick(route)
            if _OPPOSITE[way] in route:
                return None
            way = story.pick((way, _OPPOSITE[way]))
        answer = "" if not route else "yes" if way in route else "no"
        phrase = story.pick([text for text in phrases[way] if not text.startswith(_TOUCHING)])
        return Query(rule, {"p": end, "q": start, "d": phrase}, answer, lines)

    return names, query


def _places(story: Story, sizes: tuple[int, ...]) -> list[Name]:
    names = [story.place()]
    for _ in range(story.pick(sizes) - 1):
        names.append(story.place(names[-1]))
    return names


def directions(story: Story) -> Told:
    rules = ("beside?", "beside?", "beside?", "beside_what?", "beside_what?", "is_beside?")
    return _map(story, _places(story, (2, 3, 3, 4, 5)), "directions", rules)


def paths(story: Story) -> Told:
    return _map(story, _places(story, (2, 3, 3, 4, 5, 6)), "directions", ("path?",))


def positions(story: Story) -> Told:
    kind, names = story.pick(("shapes", "things", "things", "surfaces", "people")), list[Name]()
    for _ in range(story.pick((2, 3, 3, 3, 4))):
        names.append(story.person() if kind == "people" else story.noun(kind, "colours", names[-1] if names else None))
    return _map(story, names, "positions", ("is_beside?",) * 5 + ("beside?", "beside?", "beside_what?"))


def comparisons(story: Story) -> Told:
    scale = story.pick(("size",) * 4 + ("height", "age") + tuple(story.wording.words["scales"]))
    more, less, most, least = story.wording.words["scales"][scale]
    human = scale not in ("size", "price") and story.random() < 0.75

    def cast() -> Name:
        return story.person() if human else story.noun(story.pick(("things", "containers")), "thing_modifiers")

    chain = [cast() for _ in range(story.pick((2, 3, 3, 3, 4, 5)))]  # greatest first
    apart = [cast(), cast()] if story.random() < 0.25 else []
    fitting = 0.35 if scale == "size" else 0.0
    lines = {}
    for big, small in _shuffled(story, [*zip(chain, chain[1:]), *zip(apart, apart[1:])]):
        if story.random() < fitting:
            lines[big] = story.state("fits", p=small, q=big)
        elif story.random() < 0.6:
            lines[big] = story.state("compare", p=big, q=small, r=story.pick(more))
        else:
            lines[big] = story.state("compare", p=small, q=big, r=story.pick(less))

    def query() -> Query | None:
        upward, form = story.random() < 0.6, story.random()
        if form < 0.1 and not apart and len(chain) < 4:
            slot: dict[str, object] = {"r": story.pick(most if upward else least)}
            return Query("most?", slot, chain[0 if upward else -1].text, list(lines.values()))
        pair = story.wording.rng.sample(chain + apart, 2)
        if story.random() < 0.05:
            pair[story.pick((0, 1))] = cast()
        rule = "which?" if form < 0.35 else "fits?" if story.random() < fitting else "compare?"
        slots: dict[str, object] = {"p": pair[0], "q": pair[1], "r": story.pick(more if upward else less)}
        group = next((group for group in (chain, apart) if pair[0] in group and pair[1] in group), None)
        if not group:
            return Query(rule, slots)
        first, second = group.index(pair[0]), group.index(pair[1])
        if abs(first - second) > (3 if story.random() < 0.15 else 2):
            return None
        holds = (first < second) == (upward and rule != "fits?")
        answer = pair[not holds].text if rule == "which?" else "yes" if holds else "no"
        return Query(rule, slots, answer, [lines[name] for name in group[min(first, second) : max(first, second)]])

    return chain, query


def deduction(story: Story) -> Told:
    kinds = [story.animal() for _ in range(story.pick((2, 3, 4, 4, 5)))]
    verbs = [story.pick(("fears", "fears", *_HABITS)) for _ in range(story.pick((1, 1, 2)))]
    ruled = kinds[: story.pick(range(1, len(kinds) + 1))]
    rules = {(kind, story.pick(verbs)): story.pick([k for k in kinds if k != kind]) for kind in ruled}
    for habit in rules:
        if habit[1] == "likes" or (habit[1] != "chases" and story.random() < 0.35):
            rules[habit] = (story.wording.invent() if story.random() < 0.3 else story.word("stuff"),) * 2
    pets = {story.person(True): story.pick(ruled * 2 + kinds) for _ in range(story.pick((1, 2, 2, 3, 4)))}
    lines: dict[object, int] = {}
    for fact in _shuffled(story, [*rules, *pets]):
        if isinstance(fact, Name):
            lines[fact] = story.state("is_a", p=fact, k=indefinite(pets[fact][0]))
        else:
            group = Name(story.pick(("", "", "", "", "all ")) + fact[0][1], plural=True)
            lines[fact] = story.state(fact[1], p=group, k=group, j=rules[fact][1], z=rules[fact][1])

    def query() -> Query:
        pet, form = story.pick(list(pets)), story.random()
        verb = story.pick(verbs if story.random() < 0.95 else _HABITS)
        kind, support = pets[pet], [lines[pet]]
        if form < 0.05:
            return Query("kind?", {"p": pet}, kind[0], support)
        if form < 0.09:
            return Query(verb + "?", {"p": story.person(True)})
        if form < 0.2:
            pet, support = Name(kind[1], plural=True), []
        if (kind, verb) not in rules:
            return Query(verb + "?", {"p": pet})
        one, many = rules[kind, verb]
        answer = one if one in story.wording.words["singular_answers"] else many
        return Query(verb + "?", {"p": pet}, answer, [*support, lines[kind, verb]])

    return list(pets), query


def induction(story: Story) -> Told:
    facts: list[tuple[str, Name, str]] = []
    pets: dict[Name, tuple[str, list[tuple[str, Name]]]] = {}
    for _ in range(story.pick((1, 2, 2, 3))):
        (one, many), colour, form = story.animal(), story.word("colours"), story.random()
        model, pet = story.person(True), story.person(True)
        facts.append(("is_a", pet, one))
        if form < 0.12:
            pets[pet] = ("", [])
        elif form < 0.27:
            facts.append(("kind_colour", Name(many), colour))
            pets[pet] = (colour, [("is_a", pet), ("kind_colour", Name(many))])
        else:
            facts += [("is_a", model, one), ("colour", model, colour)]
            pets[pet] = (colour, [("is_a", pet), ("is_a", model), ("colour", model)])
            if form > 0.8:
                pets[model] = (colour, [("colour", model)])
    lines = {
        (rule, name): story.state(rule, p=name, c=value, k=name if rule == "kind_colour" else indefinite(value))
        for rule, name, value in _shuffled(story, facts)
    }

    def query() -> Query:
        pet = story.person(True) if story.random() < 0.06 else story.pick(list(pets))
        colour, support = pets.get(pet, ("", []))
        return Query("colour?", {"p": pet}, colour, [lines[fact] for fact in support])

    return list(pets), query


def motivation(story: Story) -> Told:
    people = [story.person() for _ in range(story.pick((1, 2, 2, 3, 4)))]
    plans, queries = {}, []
    for person in people:
        room = story.pick(("kitchen", "kitchen", "bedroom", "garden"))
        stages = ["feels", "move", "take"][story.random() < 0.12 : story.pick((1, 2, 2, 3))] or ["move"]
        plans[person] = (room, story.pick(story.wording.words["motives"][room]), stages)
    felt: dict[Name, int] = {}
    previous = None
    for person in _shuffled(story, [name for name in people for _ in plans[name][2]]):
        room, state, stages = plans[person]
        stage, slots = stages.pop(0), dict[str, object](p=person, l=f"the {room}", s=state)
        if stage == "feels":
            felt[person] = story.state(stage, **slots)
            if not stages:
                if story.random() < 0.3:
                    queries.append(Query("where?", slots))
                queries.append(Query("will_go?", slots, room, [felt[person]]))
        else:
            if stage == "take":
                slots["t"] = story.thing()
            subject = person.pronoun if person == previous and story.random() < 0.6 else person
            text, joint = story.phrase(stage, False, **slots), ""
            if subject is not person and "ecause" not in story.lines[-1] and story.random() < 0.7:
                joint = story.pick((", so ", " so ", ", and ", " and so ") if stage == "move" else (" and ", ", then "))
            if stage == "move" and person in felt and joint and story.random() < 0.3:
                story.lines.pop()
                cause, effect = f"because {{}} was {state}", f"{{}} {text}"
                whole = story.pick((f"{cause}, {effect}", f"{effect} {cause}"))
                line = story.tell(whole.format(person, subject))
            else:
                line = story.tell(text if joint == " and " else f"{subject} {text}", joint)
            if stage == "move" and person not in felt:
                queries.append(Query("will_go?", slots))
            reason = (state, [felt[person]]) if person in felt else ("", [])
            queries.append(Query("why_go?" if stage == "move" else "why_take?", slots, *reason))
            if stage == "move" and subject is person and story.random() < 0.3:
                queries.append(Query("where_person?", slots, room, [line]))
        previous = person

    def query() -> Query:
        chosen = story.pick(queries)
        return Query(chosen.rule, chosen.slots | {"p": story.person()}) if story.random() < 0.08 else chosen

    return people, query


def attributes(story: Story) -> Told:
    people = [story.person() for _ in range(story.pick((1, 2, 2, 3)))]
    things = [story.thing()]
    things.append(story.thing(things[0]))
    values: dict[str, Callable[[], Name]] = {
        "colour": lambda: Name(story.word("colours")),
        "lives": story.city,
        "born": story.city,
        "works": story.place,
        "likes": lambda: story.noun("likings")._replace(article=""),
        "age": lambda: Name(str(story.pick(range(2, 99)))),
        "job": lambda: Name(story.word("jobs")),
    }
    rules = [story.pick(list(values)) for _ in range(story.pick((1, 2, 3, 4)))]
    facts: dict[tuple[str, Name], tuple[Name, list[int]]] = {}
    previous, named = None, 0
    for _ in range(story.pick((1, 2, 3, 4, 5, 6, 8))):
        rule = story.pick(rules)
        name = story.pick(things if rule == "colour" else people)
        if rule in ("likes", "born") and (rule, name) in facts:
            continue  # a second liking would not replace the first
        value, refer = values[rule](), name == previous and name in people and story.random() < 0.5
        subject = Name(name.pronoun) if refer else name
        line = story.state(rule, p=subject, z=value, c=value, n=value, k=indefinite(value.text))
        previous, named = name, named if refer else line
        facts[rule, name] = (value, [named, line])

    def query() -> Query | None:
        rule, name = story.pick(list(facts))
        if story.random() < 0.3:
            rule = story.pick(rules if story.random() < 0.5 else list(values))
            name = story.pick(things if rule == "colour" else people)
        value, lines = facts.get((rule, name), (Name(""), []))
        if lines and rule in ("lives", "works", "likes") and story.random() < 0.25:
            return Query(f"who_{rule}?", {"z": value}, name.text, lines)
        return Query(rule + "?", {"p": name}, value.text, lines)

    return [name for _, name in facts], query
