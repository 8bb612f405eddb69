"""Answers practice questions from their text alone. It shares only word lists and patterns with the generator."""

import re
import tomllib
from functools import partial
from itertools import product

from tests.paths import ROOT

DATA = ROOT / "kvmemnet" / "training" / "practice" / "stories"
WORDS, EVENTS, FACTS = (
    tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8")) for name in ("words", "events", "facts")
)
RULES = EVENTS | FACTS


def entries(*texts):
    return [entry.strip().lower() for text in texts for entry in text.split(",")]


def meanings(table):
    return {entry: key for key, text in table.items() for entry in entries(text)}


WAYS = meanings(WORDS["directions"]) | meanings(WORDS["positions"])
MOTIVES = meanings(WORDS["motives"])
DEGREES = {e: (-1) ** i for scale in WORDS["scales"].values() for i, text in enumerate(scale) for e in entries(text)}
ROLES = entries(WORDS["jobs"], WORDS["roles"])
CLOCKS = [entries(WORDS[scale]) for scale in ("days", "hours", "nights", "spans", "parts")]
SINGULAR = {(a.partition("/")[2] or a + "s"): a.partition("/")[0] for a in entries(WORDS["animals"])}
CLOSED = {"c": entries(WORDS["colours"]), "d": WAYS, "r": DEGREES, "s": MOTIVES, "w": sum(CLOCKS, [])}
CLOSED["a"] = entries(WORDS["adverbial_places"])
CLOSED["i"] = ["in", "on", "under", "inside"]
NAMING = "women men women_titles men_titles surnames jobs roles places place_modifiers proper_places bare_places"
NAMING += " containers surfaces things thing_modifiers shapes colours likings animals stuff regions"
NOUN_WORDS = set(re.findall(r"\w+", " ".join(WORDS[kind] for kind in NAMING.split()).lower())) | set(SINGULAR)
GRAMMAR = set(re.findall(r"[a-z]+", re.sub(r"<.*?>|{.}", " ", " ".join(sum(RULES.values(), [])).lower())))
GRAMMAR |= {word for phrases in CLOSED.values() for phrase in phrases for word in phrase.split()}
RESERVED = (GRAMMAR - NOUN_WORDS | {"some", "an", "my"}) - {"i", "you", "he", "she", "it", "they", "them", "o"}
ARTICLE = r"(?:!(?:the|a|an|some|my|his|her|their|all) )"
NOUN = r"(?:(?:he|she|it|they|them|i|you) |(?!(?:he|she|it|they|them|of) )(?:[^! ]+ ){1,5}?(?<!back ))"
SLOTS = dict.fromkeys("pqlmkjzu", f"{ARTICLE}?{NOUN}")
SLOTS["q"] += "|!him |!her "
SLOTS |= {"t": f"it |them |{ARTICLE}{NOUN}(?:(?:{ARTICLE}{NOUN})?!and {ARTICLE}{NOUN})?"}
SLOTS |= {"n": r"\d+ ", "x": r"[^! ]+ ", "v": r"[^! ]+ed "}


def marked(text):
    """Words with a space after each. One that cannot be part of a name gets a "!" before it."""
    return "".join(f"!{word} " if word in RESERVED else f"{word} " for word in re.findall(r"\w+", text.lower()))


def plain(text):
    text = re.sub(r"\b(is|are|did|does|could)n'?t\b", r"\1 not", text.lower())
    text = re.sub(r"\bthey'?re\b", "they are", text).replace("i'm ", "i am ")
    text = re.sub(r"spent (the \w+) ((?:at|in) .*)", r"was \2 in \1", text)
    text = re.sub(r"\b(where|who|what|she|he)s\b", r"\1 is", text).replace("'s ", " is ")
    return marked(re.sub(r"\bam\b", "is", text))


def readings_of(text):
    """An apostrophe and s may mean "is" or an owner."""
    parts = re.split(r"(\w+'s )", text)
    return [plain("".join(way)) for way in product(*([p, "the "] if i % 2 else [p] for i, p in enumerate(parts)))]


SLOTS |= {letter: "|".join(map(marked, phrases)) for letter, phrases in CLOSED.items()}


def compiled(source, shapes=SLOTS):
    count = iter(range(10**6))

    def translate(match):
        token = match[0]
        if token[0] == "<":
            return f"(?:{convert('|'.join(RULES[token[1:-1]]))})"
        if token[0] == "{":
            return f"(?P<{token[1]}{next(count)}>{shapes[token[1]]})"
        if token[0].isalnum():
            return f"(?:{'|'.join(map(marked, token.split('/')))})"
        return {"(": "(?:", "[": "(?:", ")": ")", "]": ")?", "|": "|"}.get(token, "")

    def convert(text):
        return re.sub(r"<.*?>|{.}|[\w/]+|.", translate, re.sub(r"'s | am ", " is ", text).replace("I ", "i "))

    return re.compile(convert(source))


ACTS = "muse depart move_adverbial move_there move_home move_from move_with move_together either absent carry give"
ACTS += " receive take_from take_at put drop_new drop lose take move move_after leave move_invented"
STATEMENTS = "timed beside compare fits feels colour age lives works born likes fears eats chases hates"
CLAUSES = {name: compiled(f"<{name}>") for name in ACTS.split()}
CLAUSES["take_bare"] = compiled("<take>", SLOTS | {"t": f"{NOUN}(?:(?:{NOUN})?!and {NOUN})?"})
COMPOUNDS = "|".join(sorted(entries(WORDS["things"]), key=len, reverse=True))
STATED = {name: compiled(f"<{name}>") for name in STATEMENTS.split()}
ASKED = {name[:-1]: compiled(f"[<lead>] <{name}>") for name in RULES if name.endswith("?")}
SUBJECT, OPENER, ADVERB = compiled("<both>|<pair>|{p}"), compiled("<opener>"), compiled("<adverb>")
NOISE, IS_A, LIE = compiled("<idle>|<filler>|<trivia>|<remark>"), compiled("<job>"), compiled("{p} <lie>")
JOINT = re.compile(r"(?:!(?:and|so|but|then|because) )*")
KEPT = compiled("<lie_with>")
AND = re.compile(r"(?:!and (?:!then |!later )?|!then )")


def is_thing(text, name):
    return name in ("it", "them") or (bool(re.match(ARTICLE, text)) and name not in ROLES)


def slots(match):
    found = {key[0]: text for key, text in match.groupdict().items() if text}
    names = {key: re.sub(f"^{ARTICLE}", "", text).replace("!", "").strip() for key, text in found.items()}
    names |= {key: found[key].replace("!", "").strip() for key in found.keys() & CLOSED.keys()}
    if found.get("q") in ("!him ", "!her "):
        names["q"] = "him"
    if "q" in found:
        names["named"] = not is_thing(found["q"], names["q"])
    if "t" in found:
        names["all"] = [part.strip() for part in re.split(f"{ARTICLE}|!and ", found["t"]) if part]
        if "!and " in found["t"] and not re.match(ARTICLE, found["t"]):
            names["all"] = re.findall(rf"(?:{COMPOUNDS}|\w+)\b", found["t"].replace("!and ", ""))
    return names


def first(patterns, text):
    return next(((name, slots(m)) for name, pattern in patterns.items() if (m := pattern.fullmatch(text))), None)


def clauses(text):
    starts = [0, *([m.end()] if (m := ADVERB.match(text)) else [])]
    for rest in (text[start:] for start in reversed(starts)):
        if clause := first(CLAUSES, rest):
            return [clause]
        for joint in AND.finditer(rest):
            if (one := first(CLAUSES, rest[: joint.start()])) and (two := first(CLAUSES, rest[joint.end() :])):
                return [one, two]
    return None


def event(text):
    gaps = [match.end() for match in re.finditer(" ", text)]
    for start in [gap for gap in reversed(gaps[:5]) if OPENER.fullmatch(text[:gap])] + [0]:
        for end in gaps:
            if end > start and (who := SUBJECT.fullmatch(text[start:end])) and (acts := clauses(text[end:])):
                return [name for key, name in slots(who).items() if key in "pq"] or ["they"], acts
    return None


def singular(kind):
    return SINGULAR.get(kind, kind.removesuffix("s"))


class Solver:
    """Hears one story, a sentence at a time."""

    def __init__(self):
        self.may_be, self.is_not, self.holder, self.visits = {}, {}, {}, {}
        self.people, self.things, self.deeds = [], [], []
        self.facts, self.timed, self.exits, self.greater = {}, {}, {}, set()
        self.subject, self.previous, self.it, self.there = [], [], None, None

    def hear(self, sentence):
        texts = [text.removeprefix("!because ") for text in readings_of(sentence)]
        for depth, text in product(range(3), texts):
            if steps := self.split(text, depth):
                for step in steps:
                    step()
                return
        raise ValueError(f"cannot read: {sentence}")

    def split(self, text, depth):
        """Reads a line as `depth` + 1 sentences, the earlier ones as long as can be."""
        if not depth:
            return self.read(text)
        for gap in reversed([match.end() for match in re.finditer(" ", text)][:-1]):
            rest = text[JOINT.match(text, gap).end() :]
            if (head := self.read(text[:gap])) and (tail := self.split(rest, depth - 1)):
                return head + tail
        return None

    def read(self, text):
        """What one sentence would change, as steps yet to be taken."""
        lie = LIE.fullmatch(text)
        if statement := first(STATED, text):
            steps = [partial(self.note, *statement)]
            if statement[0] == "beside" and lie:  # "under the rug" is also a place
                steps.append(partial(self.lay, slots(lie)))
            return steps
        if NOISE.fullmatch(text):
            return [lambda: None]
        if (kept := KEPT.fullmatch(text)) and is_thing(text, slots(kept)["t"]):
            return [partial(self.act, "keep", [slots(kept)["q"]], slots(kept))]
        if lie and is_thing(text, slots(lie)["p"]):
            return [partial(self.lay, slots(lie))]
        if parsed := event(text):
            # With no full stop, "gave it to Bo Ana then left" is two sentences if Ana is already known.
            names = [found["q"].split() for _, found in parsed[1][:-1] if "q" in found]
            if any(len(name) > 1 and name[-1] in self.people and " ".join(name) not in self.people for name in names):
                return None
            return [partial(self.happen, *parsed)]
        return (match := IS_A.fullmatch(text)) and [partial(self.note, "job", slots(match))]

    def happen(self, names, acts):
        self.previous = self.subject
        for rule, found in acts:
            self.act(rule, self.resolve(names), found)

    def lay(self, s):
        self.it = s["p"]
        self.things.append(s["p"])
        self.place(s["p"], s["l"])

    def resolve(self, names):
        if names[0] not in ("he", "she", "they"):
            self.subject = names
        return self.subject

    def note(self, rule, s):
        if rule == "timed":
            self.timed.setdefault(self.resolve([s["p"]])[0], {})[s["w"]] = s["l"]
        elif rule == "beside":
            way = WAYS[s["d"]]
            self.exits.setdefault(s["q"], {})[way] = s["p"]
            self.exits.setdefault(s["p"], {})["snwe"["nsew".index(way)]] = s["q"]
        elif rule in ("compare", "fits"):
            self.greater.add((s["p"], s["q"])[:: DEGREES.get(s.get("r"), -1)])
        elif "p" in s:
            [name] = self.resolve([s.pop("p")])
            [self.facts[rule, name]] = s.values()
        else:
            self.facts[rule, singular(s["k"])] = s["j"]

    def options(self, name):
        return self.may_be.get(self.holder.get(name, name), set())

    def where(self, name):
        return next(iter(self.options(name))) if len(self.options(name)) == 1 else None

    def place(self, name, *places):
        self.may_be[name], self.is_not[name] = set(places), set()
        self.log()

    def log(self):
        for name in [*self.may_be, *self.holder]:
            if (place := self.where(name)) and self.visits.setdefault(name, [])[-1:] != [place]:
                self.visits[name].append(place)

    def act(self, rule, who, s):
        person = who[0]
        if s.get("q") == "him":
            s |= {"q": self.previous[0], "named": True}
        if rule == "depart":
            rule, s = "leave", {"l": self.where(person)}
        elif rule == "move_adverbial":
            s["l"] = s["a"]
        elif rule == "move_there":
            s["l"] = self.there
        elif rule == "move_after":
            s["l"] = self.where(s.pop("q"))
        elif rule == "move_with" and s["q"] not in self.people and not s["named"]:
            rule, s = "carry", {"l": s["l"], "all": [s["q"]]}
        elif rule == "move_with":
            self.subject = [person, s["q"]]
        elif rule == "receive" and not s["named"]:  # "took it from the couch"
            rule, s = "take", {"all": s["all"]}
        elif rule == "move_from" and s["m"] in ("it", "them", *self.holder):  # "left the lamp and went"
            self.act("drop", who, {"all": [s.pop("m")]})
        elif rule == "carry" and s["t"] in ("bus", "taxi", "train", "walk", "trip"):
            rule, s = "move", {"l": s["l"]}
        things = [self.it if name in ("it", "them") else name for name in s.get("all", [])]
        if rule == "drop" and things[0] not in self.holder:  # "left the kitchen"
            rule, s, things = "leave", {"l": things[0]}, []
        rule = "drop" if rule == "drop_new" else rule
        self.people += [*who, *([s["q"]] if "q" in s else [])]
        self.things += things
        self.it = things[-1] if things else self.it
        if rule in ("absent", "leave"):
            self.may_be[person] = self.options(person) - {s["l"]}
            self.is_not.setdefault(person, set()).add(s["l"])
        elif rule == "either":
            self.place(person, s["l"], s["m"])
        elif rule.startswith("move"):
            self.there = s.get("l", "home")
            for name in who + ([s["q"]] if "q" in s else []):
                for place in [*([s["m"]] if "m" in s else []), s.get("l", "home")]:
                    self.place(name, place)
        if rule == "take_at":
            self.place(person, s["l"])
        for thing in things:
            if rule in ("drop", "put", "lose"):
                self.holder.pop(thing, None)
                self.place(thing, *([s["l"]] if rule == "put" else self.options(person)))
            else:
                self.holder[thing] = s["q"] if rule == "give" else person
            giver, taker = (s["q"], person) if rule == "receive" else (person, s.get("q"))
            self.deeds.append(("give" if rule == "receive" else rule.split("_")[0], giver, thing, taker))
        self.log()
        if rule == "carry":
            self.place(person, s["l"])

    def answer(self, question):
        """The answers in plain words. Where a question has several readings, the first that finds something counts."""
        pairs = product(readings_of(question), ASKED.items())
        readings = [(rule, slots(m)) for text, (rule, pattern) in pairs if (m := pattern.fullmatch(text))]
        if not readings:
            raise ValueError(f"cannot read: {question}")
        for rule, s in readings:
            for key in s.keys() & {"p", "t"}:
                fuller = {thing for thing in self.things if thing.endswith(" " + s[key])}
                s[key] = fuller.pop() if len(fuller) == 1 else s[key]
            if found := self.about_world(rule, s) or self.about_relations(rule, s) or self.about_facts(rule, s):
                return [found] if isinstance(found, str) else found
        return []

    def about_world(self, rule, s):
        p, place = s.get("p"), s.get("l")
        held = [thing for thing, holder in self.holder.items() if holder == p]
        there = [name for name in self.may_be if name not in self.holder and self.where(name) == place]
        people = [name for name in there if name in self.people]
        counts = ["none", "one", "two", "three", "four", "five", "six"]
        match rule:
            case "where" | "where_person" | "where_left":
                return self.route(p)[-1:] if p in self.timed else self.where(p)
            case "where_both":
                return self.where(p) == self.where(s["q"]) and self.where(p)
            case "is_at" if self.options(p):
                return "no" if place not in self.options(p) else "yes" if self.where(p) else "maybe"
            case "is_at":
                return place in self.is_not.get(self.holder.get(p, p), ()) and "no"
            case "visited":
                return place in self.visits.get(p, ()) and "yes"
            case "who_at":
                return people
            case "count_at":
                return people and counts[len(people)]
            case "what_at":
                return there
            case "who_has":
                return self.holder.get(s["t"])
            case "has" if p in self.people and s["t"] in self.things:
                return "yes" if s["t"] in held else "no"
            case "list" if p in self.people:
                return held or "nothing"
            case "count" if p in self.people:
                return counts[len(held)]
            case "before" | "after":
                route = self.route(p)[:: -1 if rule == "before" else 1]
                return place in route and route[route.index(place) + 1 :][:1]
            case "giver" | "receiver" | "gift" | "took" | "dropped" | "taker" | "dropper":
                kind = {"took": "take", "taker": "take", "dropped": "drop", "dropper": "drop"}.get(rule, "give")
                part = {"giver": 1, "taker": 1, "dropper": 1, "receiver": 3}.get(rule, 2)
                wanted = (kind, p, s.get("t"), s.get("q"))
                found = [d[part] for d in self.deeds if all(w in (None, x) for w, x in zip(wanted, d))]
                return list(set(found)) if rule in ("took", "dropped") else found[-1:]
        return None

    def route(self, name):
        if name not in self.timed:
            return self.visits.get(name, [])
        clock = next(clock for clock in CLOCKS if set(self.timed[name]) <= set(clock))
        return [self.timed[name][time] for time in clock if time in self.timed[name]]

    def path(self, start, end, previous=None):
        for way, there in self.exits.get(start, {}).items():
            if there == end:
                return [way]
            if there != previous and (rest := self.path(there, end, start)):
                return [way, *rest]
        return []

    def exceeds(self, one, other):
        return any(big == one and (small == other or self.exceeds(small, other)) for big, small in self.greater)

    def about_relations(self, rule, s):
        p, q, way, sign = s.get("p"), s.get("q"), WAYS.get(s.get("d")), DEGREES.get(s.get("r"), -1)
        back = way and "snwe"["nsew".index(way)]
        match rule:
            case "beside":
                return self.exits.get(q, {}).get(way)
            case "beside_what":
                return self.exits.get(p, {}).get(back)
            case "is_beside":
                lead = self.path(q, p).count(way) - self.path(q, p).count(back)
                return lead and ("yes" if lead > 0 else "no")
            case "path":
                return self.path(p, q)
            case "compare" | "fits" | "which" if self.exceeds(p, q) or self.exceeds(q, p):
                holds = self.exceeds(*(p, q)[::sign])
                return (p if holds else q) if rule == "which" else "yes" if holds else "no"
            case "most":
                names = {name for pair in self.greater for name in pair}
                return [a for a in names if all(self.exceeds(*(a, b)[::sign]) for b in names - {a})]
            case "timed":
                return self.timed.get(p, {}).get(s["w"])
            case "when":
                times = [time for time, place in self.timed.get(p, {}).items() if place == s["l"]]
                return [re.sub("^(on|in the|at) ", "", time) for time in times]
        return None

    def about_facts(self, rule, s):
        p = s.get("p")
        kind = self.facts.get(("job", p))
        match rule:
            case "fears" | "eats" | "chases" | "hates":
                found = self.facts.get((rule, kind or singular(p)), "")
                return singular(found) if singular(found) in ("wolf", "cat", "mouse", "sheep") else found
            case "colour" if kind and (rule, p) not in self.facts:
                kin = [name for (fact, name), value in self.facts.items() if (fact, value) == ("job", kind)]
                kin += [name for _, name in self.facts if singular(name) == kind]
                seen = {self.facts.get(("colour", name)) for name in kin}
                return list(seen - {None})
            case "likes" if kind and (rule, p) not in self.facts:
                return [liked for (fact, name), liked in self.facts.items() if (fact, singular(name)) == (rule, kind)]
            case "kind":
                return kind
            case "who_lives" | "who_works" | "who_likes":
                return [name for (fact, name), value in self.facts.items() if (fact, value) == (rule[4:], s["z"])]
            case "will_go":
                return MOTIVES.get(self.facts.get(("feels", p)))
            case "why_go" | "why_take":
                return self.facts.get(("feels", p))
        return self.facts.get((rule, p))
