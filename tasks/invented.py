"""Invented tasks whose chains can be made any length. Each gives a story, a question and its answer."""

from collections.abc import Callable
from itertools import pairwise
from random import Random

Sample = tuple[list[str], str, str]
Task = Callable[[Random, int], Sample]
PEOPLE = (
    "Ana Bo Cyd Dev Eli Fay Gus Hal Ida Jun Kit Lev Mia Ned Oda Pia Quin Raj Sol Tam Uma Vic Wen Xia Yul Zoe "
    "Abe Bea Cal Dot Eve Fox"
).split()
CONTAINERS = "box bag jar tin chest crate pouch basket case drawer sack trunk tub urn vase bin pot barrel".split()
CONTAINERS += "bucket cabinet carton locker packet satchel".split()
THINGS = "key coin ring pen map comb shell stamp badge spoon".split()
ROOMS = ["attic", "cellar", "porch", "shed", "music room", "dining room"]
COLOURS = "red blue green amber".split()
COMPASS = "north east south west".split()
NUMBERS = "zero one two three four".split()


def say(random: Random, wordings: str, *names: str) -> str:
    return random.choice(wordings.split("|")).format(*names)


def two_chains(random: Random, pool: list[str], length: int) -> tuple[list[str], list[str]]:
    """The chain that is asked about, and a rival as long."""
    names = random.sample(pool, 2 * length)
    return names[:length], names[length:]


def shuffled(random: Random, sentences: list[str]) -> list[str]:
    return random.sample(sentences, len(sentences))


def bosses(random: Random, steps: int) -> Sample:
    """The name at the top of a chain, which goes on below the person asked about."""
    chains = two_chains(random, PEOPLE, steps + 2)
    story = [say(random, "{0} reports to {1}.|{1} manages {0}.", *pair) for chain in chains for pair in pairwise(chain)]
    return shuffled(random, story), f"Who is at the top above {chains[0][1]}?", chains[0][-1]


def nesting(random: Random, steps: int) -> Sample:
    """A room, through containers that no question or answer names."""
    things, rooms, story = random.sample(THINGS, 2), random.sample(ROOMS, 2), []
    for thing, containers, room in zip(things, two_chains(random, CONTAINERS, steps), rooms):
        pairs = pairwise([thing, *containers])
        story += [say(random, "The {0} is inside the {1}.|The {1} holds the {0}.", *pair) for pair in pairs]
        story.append(f"The {containers[-1]} stands in the {room}.")
    return shuffled(random, story), f"Which room is the {things[0]} in?", rooms[0]


def liars(random: Random, steps: int) -> Sample:
    """Truth, flipped by each person who calls the one before a liar."""
    story, verdicts = [], []
    for chain in two_chains(random, PEOPLE, steps + 1):
        honest = random.random() < 0.5
        story.append(f"{chain[0]} {'is honest' if honest else 'is a liar'}.")
        for before, speaker in pairwise(chain):
            accuses = random.random() < 0.5
            wordings = "{0} says {1} lies.|{1} is called false by {0}." if accuses else "{0} vouches for {1}."
            story.append(say(random, wordings, speaker, before))
            honest ^= accuses
        verdicts.append((chain[-1], honest))
    return shuffled(random, story), f"Is {verdicts[0][0]} honest?", "yes" if verdicts[0][1] else "no"


def heights(random: Random, steps: int) -> Sample:
    """Whether a chain leads from one name to another."""
    chain = random.sample(PEOPLE, steps + 3)
    story = [say(random, "{0} is taller than {1}.|{1} is shorter than {0}.", *pair) for pair in pairwise(chain)]
    one, other = shuffled(random, [chain[1], chain[-2]])
    word = random.choice(["taller", "shorter"])
    answer = "yes" if (one == chain[1]) == (word == "taller") else "no"
    return shuffled(random, story), f"Is {one} {word} than {other}?", answer


def shifts(random: Random, steps: int) -> Sample:
    """One of three shifts, which follow one another in a circle."""
    names, story, answers = ["early", "late", "night"], [], []
    for chain in two_chains(random, PEOPLE, steps + 1):
        shift = random.randrange(3)
        story.append(f"{chain[0]} works the {names[shift]} shift.")
        for before, person in pairwise(chain):
            change = random.choice([-1, 0, 1])
            story.append(f"{person} works {['with', 'just after', 'just before'][change]} {before}.")
            shift = (shift + change) % 3
        answers.append((chain[-1], names[shift]))
    return shuffled(random, story), f"Which shift does {answers[0][0]} work?", answers[0][1]


def swaps(random: Random, steps: int) -> Sample:
    """Who holds a thing, or what someone holds, after it has changed hands so many times."""
    people, things = random.sample(PEOPLE, 5), random.sample(THINGS, 5)
    story, followed = [f"{person} has the {thing}." for person, thing in zip(people, things)], random.choice(things)
    while steps:
        one, other = random.sample(range(5), 2)
        steps -= followed in (things[one], things[other])
        things[one], things[other] = things[other], things[one]
        story.append(say(random, "{0} and {1} swap.|{0} trades with {1}.", people[one], people[other]))
    holder = people[things.index(followed)]
    return (
        (story, f"Who has the {followed}?", holder)
        if random.random() < 0.5
        else (story, f"What does {holder} have?", followed)
    )


def lamps(random: Random, steps: int) -> Sample:
    """Whether a lamp is lit, after it has been switched so many times among others."""
    lit = {colour: random.random() < 0.5 for colour in random.sample(COLOURS, 3)}
    story, asked = [f"The {c} lamp is {'lit' if on else 'dark'}." for c, on in lit.items()], random.choice(list(lit))
    for colour in shuffled(random, [asked] * steps + random.choices([c for c in lit if c != asked], k=steps)):
        flips = random.random() < 0.7
        lit[colour] ^= flips
        story.append(f"{random.choice(PEOPLE)} {'switches' if flips else 'dusts'} the {colour} lamp.")
    return story, f"Is the {asked} lamp lit?", "yes" if lit[asked] else "no"


def turns(random: Random, steps: int) -> Sample:
    """A heading, changed by events that name nobody."""
    heading = random.randrange(4)
    story = [f"The ship heads {COMPASS[heading]}."]
    for turn in random.choices(range(4), k=steps):
        story.append(["It sails on.", "It turns to starboard.", "It turns about.", "It turns to port."][turn])
        heading = (heading + turn) % 4
    return story, "Which way does the ship head?", COMPASS[heading]


def coins(random: Random, steps: int) -> Sample:
    """A count, which gifts raise and lower."""
    held = {person: random.randrange(1, 4) for person in random.sample(PEOPLE, 3)}
    story, asked = (
        [f"{person} has {NUMBERS[count]} coins." for person, count in held.items()],
        random.choice(list(held)),
    )
    while steps:
        giver, taker = random.sample(list(held), 2)
        if held[giver] and held[taker] < len(NUMBERS) - 1:
            held[giver], held[taker] = held[giver] - 1, held[taker] + 1
            story.append(say(random, "{0} gives a coin to {1}.|{1} takes a coin from {0}.", giver, taker))
            steps -= asked in (giver, taker)
    return story, f"How many coins does {asked} have?", NUMBERS[held[asked]]


def visits(random: Random, steps: int) -> Sample:
    """Where someone is, when people go to wherever another is at that moment."""
    people = random.sample(PEOPLE, 6)
    depth, where = dict.fromkeys(people, 0), dict(zip(people, shuffled(random, ROOMS)))
    story = [f"{person} is in the {room}." for person, room in where.items()]
    while max(depth.values()) < steps:
        host = max(people, key=depth.__getitem__) if random.random() < 0.5 else random.choice(people)
        guest = random.choice([person for person in people if person != host])
        if random.random() < 0.3:
            where[host], depth[host] = random.choice(ROOMS), 0
            story.append(f"{host} walks to the {where[host]}.")
        else:
            where[guest], depth[guest] = where[host], depth[host] + 1
            story.append(say(random, "{0} joins {1}.|{1} calls {0} over.", guest, host))
    asked = max(people, key=depth.__getitem__)
    other = random.choice([person for person in people if person != asked])
    return [*story, f"{other} walks to the {random.choice(ROOMS)}."], f"Where is {asked}?", where[asked]


TASKS: dict[str, Task] = {
    task.__name__: task for task in (bosses, nesting, liars, heights, shifts, swaps, lamps, turns, coins, visits)
}
