"""Eight bAbI-style tasks for testing generalisation from 1-4 reasoning steps to 8.

`steps` (1 to 12) counts the links or events that bear on the answer, not the facts that set the scene.
The first four tasks tell their facts in any order; the last four tell their events in time order.
"""

from collections.abc import Callable
from itertools import pairwise
from random import Random

Example = tuple[list[str], str, str]

PEOPLE = """Ada Boris Carla Dmitri Elena Farid Greta Hugo Ines Jonas Kira Leon Mara Nils Olga Pablo Quinn Rosa Sven Tara
Umar Vera Wendel Xenia Yusuf Zelda Anton Bianca Cyrus Dora Emil Freya Gideon Hana Igor Julia Kofi Lena Milo Nadia Oscar
Petra Rafael Selma Tomas Ulla Viktor Wanda""".split()
TOWNS = """Ashby Barton Calder Denholm Elgin Farley Girvan Hexham Ilkley Jarrow Kelso Ludlow Malton Nairn Oban Penrith
Quorn Ripon Selby Thirsk Upton Ventnor Whitby Yarm Alnwick Buxton Corby Dunbar Epsom Frome Goole Hythe Irvine Kendal
Lewes Marlow Newark Otley Pudsey Romsey""".split()
GEARS = [f"{letter}{digit}" for letter in "BCDFGHJK" for digit in range(1, 6)]


def _say(random: Random, wordings: list[str], *words: str) -> str:
    """Fill in one of the wordings, chosen at random."""
    return random.choice(wordings).format(*words)


def _groups(random: Random, pool: list[str], count: int, size: int) -> list[list[str]]:
    """Draw `count` groups of `size` names, with no name drawn twice."""
    names = random.sample(pool, count * size)
    return [names[start : start + size] for start in range(0, len(names), size)]


def _interleave(random: Random, threads: list[list[str]]) -> list[str]:
    """Merge the threads at random, keeping the order within each."""
    turns = [index for index, thread in enumerate(threads) for _ in thread]
    random.shuffle(turns)
    readers = [iter(thread) for thread in threads]
    return [next(readers[index]) for index in turns]


def rumour(random: Random, steps: int) -> Example:
    """Trace a rumour back through its tellers to the person who started it (shuffled; name)."""
    told = ["{0} told the rumour to {1}.", "{1} heard the rumour from {0}.", "{0} whispered the rumour to {1}."]
    chains = _groups(random, PEOPLE, 3, steps + 2)
    sentences = []
    for chain in chains:
        sentences += [_say(random, told, teller, hearer) for teller, hearer in pairwise(chain[:-1])]
        sentences.append(_say(random, told, random.choice(chain[:-1]), chain[-1]))  # A side branch.
    random.shuffle(sentences)
    return sentences, f"Who started the rumour that {chains[0][steps]} heard?", chains[0][0]


def gears(random: Random, steps: int) -> Example:
    """Find which way a gear turns, when teeth reverse the motion and belts keep it (shuffled; label)."""
    driven = ["A motor turns {0} {1}.", "{0} is driven {1} by a motor."]
    meshed = ["{0} meshes with {1}.", "The teeth of {1} engage {0}."]
    belted = ["{0} is belted to {1}.", "A belt joins {1} and {0}."]
    directions = ["clockwise", "anticlockwise"]
    sentences, outcomes = [], []
    for train, direction in zip(_groups(random, GEARS, 2, steps + 1), random.sample(range(2), 2)):
        sentences.append(_say(random, driven, train[0], directions[direction]))
        for pair in pairwise(train):
            reverses = random.randrange(2)
            direction ^= reverses
            sentences.append(_say(random, meshed if reverses else belted, *pair))
        outcomes.append((train[-1], directions[direction]))
    random.shuffle(sentences)
    gear, answer = random.choice(outcomes)
    return sentences, f"Which way does {gear} turn?", answer


def bottleneck(random: Random, steps: int) -> Example:
    """Find the largest vehicle that fits the narrowest way on a route (shuffled; label not in the story)."""
    joined = ["A {2} leads from {0} to {1}.", "{1} is reached from {0} by a {2}.", "From {0} a {2} runs to {1}."]
    ways = ["footpath", "lane", "road", "highway"]
    vehicles = ["bicycle", "car", "van", "lorry"]  # The largest that each way takes.
    routes = _groups(random, TOWNS, 3, steps + 1)
    limits = [random.randrange(len(ways)) for _ in routes]
    sentences = []
    for route, limit in zip(routes, limits):
        widths = [limit] + [random.randint(min(limit + 1, len(ways) - 1), len(ways) - 1) for _ in range(steps - 1)]
        random.shuffle(widths)
        sentences += [_say(random, joined, *pair, ways[width]) for pair, width in zip(pairwise(route), widths)]
    random.shuffle(sentences)
    question = f"What is the largest vehicle that can go from {routes[0][0]} to {routes[0][-1]}?"
    return sentences, question, vehicles[limits[0]]


def complaint(random: Random, steps: int) -> Example:
    """Pass a complaint up the line of managers until it reaches one who is at work (shuffled; name)."""
    reports = ["{0} reports to {1}.", "{1} manages {0}.", "{0} works under {1}."]
    absent = ["{0} is on holiday.", "{0} is off sick."]
    present = ["{0} is at work.", "{0} is in the office."]
    lines = _groups(random, PEOPLE, 2, steps + 3)
    sentences = []
    for line in lines:
        sentences += [_say(random, reports, *pair) for pair in pairwise(line)]
        for rank, person in enumerate(line[1:], start=1):
            at_work = rank == steps or (rank > steps and random.random() < 0.6)
            sentences.append(_say(random, present if at_work else absent, person))
    random.shuffle(sentences)
    return sentences, f"Who deals with a complaint from {lines[0][0]}?", lines[0][steps]


def swaps(random: Random, steps: int) -> Example:
    """Follow one gift as people exchange whatever they are holding (time order; name)."""
    brought = ["{0} brought the {1}.", "{0} arrived with the {1}."]
    swapped = ["{0} swapped gifts with {1}.", "{0} and {1} traded gifts.", "{0} made an exchange with {1}."]
    guests = random.sample(PEOPLE, 6)
    gifts = random.sample(["book", "candle", "scarf", "mug", "kite", "puzzle", "clock", "vase", "lamp", "drum"], 6)
    sentences = [_say(random, brought, guest, gift) for guest, gift in zip(guests, gifts)]
    random.shuffle(sentences)
    moves_gift = [True] * steps + [False] * (steps + 1)
    random.shuffle(moves_gift)
    holder = guests[0]
    for moves in moves_gift:
        pair = random.sample([guest for guest in guests if guest != holder], 2)
        if moves:
            pair[1], holder = holder, pair[0]
            random.shuffle(pair)
        sentences.append(_say(random, swapped, *pair))
    return sentences, f"Who has the {gifts[0]} now?", holder


def gates(random: Random, steps: int) -> Example:
    """Track a gate: its lever swaps open with shut, and its key swaps shut with locked (time order; label)."""
    began = ["At dawn the {0} gate was {1}.", "The {0} gate started the day {1}."]
    lever = ["{1} pulled the lever of the {0} gate.", "The lever of the {0} gate was worked by {1}."]
    key = ["{1} tried the key in the {0} gate.", "The key of the {0} gate was turned by {1}."]
    glance = ["{1} walked past the {0} gate.", "{1} looked at the {0} gate."]
    actions = [
        (lever, {"open": "shut", "shut": "open", "locked": "locked"}),
        (key, {"open": "open", "shut": "locked", "locked": "shut"}),
    ]
    openings, threads, outcomes = [], [], []
    for gate in random.sample(["north", "south", "east", "west", "garden", "castle", "harbour", "orchard"], 3):
        state = random.choice(["open", "shut", "locked"])
        openings.append(_say(random, began, gate, state))
        events = []
        for _ in range(steps):
            wordings, effect = random.choice(actions)
            state = effect[state]
            events.append(_say(random, wordings, gate, random.choice(PEOPLE)))
        events.insert(random.randint(0, steps), _say(random, glance, gate, random.choice(PEOPLE)))
        threads.append(events)
        outcomes.append((gate, state))
    gate, answer = random.choice(outcomes)
    return openings + _interleave(random, threads), f"What state is the {gate} gate in now?", answer


def radios(random: Random, steps: int) -> Example:
    """Find a listener's station, when each copies what another is hearing at that moment (time order; label)."""
    tuned = ["{0} tuned the radio to {1}.", "{0} put on some {1}."]
    copied = ["{1} switched to the station {0} had on.", "{0} got {1} to tune to the same station."]
    stations = ["jazz", "news", "opera", "sport", "folk", "comedy"]
    chains = _groups(random, PEOPLE, 3, steps + 1)
    first_stations = random.sample(stations, len(chains))
    threads = []
    for chain, station in zip(chains, first_stations):
        events = [_say(random, tuned, chain[0], station)]
        for source, copier in pairwise(chain):
            if random.random() < 0.2:  # Overwritten by the copy.
                events.append(_say(random, tuned, copier, random.choice(stations)))
            events.append(_say(random, copied, source, copier))
            if random.random() < 0.3:  # Too late to affect the copier.
                events.append(_say(random, tuned, source, random.choice(stations)))
        threads.append(events)
    return _interleave(random, threads), f"What is {chains[0][-1]} listening to now?", first_stations[0]


def queues(random: Random, steps: int) -> Example:
    """Find who heads a queue after people join it, are served or are sent to the back (time order; name)."""
    began = ["At the {0} {1} stood first, {2} second and {3} third.", "The {0} queue began with {1}, then {2} and {3}."]
    joined = ["{1} joined the {0} queue.", "{1} got in line at the {0}."]
    served = ["The first in line at the {0} was served and left.", "The {0} finished with its next customer."]
    sent_back = ["The first in line at the {0} went to the back.", "The {0} sent its next customer to the back."]
    shops = random.sample(["bakery", "bank", "pharmacy", "library", "cinema", "butcher"], 2)
    openings, threads, outcomes = [], [], []
    for shop, customers in zip(shops, _groups(random, PEOPLE, len(shops), steps + 3)):
        queue, newcomers = customers[:3], customers[3:]
        openings.append(_say(random, began, shop, *queue))
        events = []
        for _ in range(steps):
            action = random.choice(["send back"] + ["join"] * (len(queue) < 4) + ["serve"] * (len(queue) > 2))
            if action == "join":
                queue.append(newcomers.pop())
                events.append(_say(random, joined, shop, queue[-1]))
            elif action == "serve":
                queue.pop(0)
                events.append(_say(random, served, shop))
            else:
                queue.append(queue.pop(0))
                events.append(_say(random, sent_back, shop))
        threads.append(events)
        outcomes.append((shop, queue[0]))
    shop, answer = random.choice(outcomes)
    return openings + _interleave(random, threads), f"Who is first in line at the {shop} now?", answer


TASKS: dict[str, Callable[[Random, int], Example]] = {
    task.__name__: task for task in (rumour, gears, bottleneck, complaint, swaps, gates, radios, queues)
}
