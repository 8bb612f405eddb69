"""Teaches the table network once, on questions about invented schemas. It never sees a user's data."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from kvmemnet.answer.confidence import Calibration
from kvmemnet.answer.operators import Reweighing
from kvmemnet.memory.tables.batches import table_batch
from kvmemnet.memory.tables.questions import MOST_RELATIONS
from kvmemnet.networks.pretrained import Vectors
from kvmemnet.networks.weights import Saved, save_folder
from kvmemnet.query.segments import total
from kvmemnet.query.tables.hops import TableHops
from kvmemnet.query.tables.paths import log_totals, path_scores
from kvmemnet.records import Progress
from kvmemnet.settings import Settings
from kvmemnet.training.loop import descend, learned
from kvmemnet.training.muon import Optimiser
from kvmemnet.training.practice.tables.examples import Example, Practice

SETTINGS = Settings(steps=10000, batch=64, rate=3e-3, matrix_rate=6e-3, decay=0.1)
WORLDS, ROUND = 96, 16  # the worlds held at a time, and the batches drawn at once
FRESH = 3  # worlds replaced after each round


def teach(out: Path, settings: Settings = SETTINGS, report: Callable[[Progress], None] = lambda _: None) -> None:
    """Saves a network that is not calibrated yet."""
    torch.manual_seed(settings.seed)
    hops = TableHops()
    optimiser = Optimiser(hops, settings)
    drawn = batches(Random(settings.seed), settings.batch)
    for step, mean in descend(optimiser, lambda _: learned(optimiser, loss(hops, next(drawn)).mean())):
        report(Progress(step, settings.steps, mean, None))
    save_folder(out, Saved({"reweighing": Reweighing()._asdict()}, hops.state_dict(), Calibration()))


def batches(random: Random, size: int) -> Iterator[list[Example]]:
    """Questions about schemas of like size share a batch, which halves the padding."""
    vectors, worlds = Vectors(), list[Practice]()
    while True:
        worlds = worlds[FRESH:]
        while len(worlds) < WORLDS:
            world = Practice(random, vectors)
            if len(world.schema.relations) <= MOST_RELATIONS:
                worlds.append(world)
        drawn = [e for e in (random.choice(worlds).example() for _ in range(ROUND * size)) if e.asked.words]
        vectors([word for example in drawn for word in example.asked.words])
        drawn.sort(key=lambda example: len(example.asked.relations) + 3 * random.random())
        yield from (drawn[start : start + size] for start in random.sample(range(0, len(drawn), size), ROUND))


def loss(hops: TableHops, examples: Sequence[Example]) -> Tensor:
    """Minus the log chance of the right paths, or of declining."""
    batch = table_batch([example.asked for example in examples], [example.interpretations for example in examples])
    # A word that resembles a relation's name is often hidden, or the network would learn these schemas by heart.
    likeness = (batch.words @ batch.senses[:, :, 0].mT).amax(2)
    scores = hops(batch, torch.rand_like(likeness) < 0.03 + 0.5 * (likeness > 0.4))
    totals, first = log_totals(scores, batch.owner, len(examples)), 0
    paths = []
    for example in examples:
        paths += [path._replace(interpretation=first + path.interpretation) for path in example.right]
        first += len(example.interpretations)
    owner = batch.owner[[path.interpretation for path in paths]]
    chances = total((path_scores(scores, paths) - totals[owner]).double().exp(), owner, len(examples))
    declined = torch.tensor([not example.right for example in examples])
    return torch.where(declined, totals, -(chances + 1e-300).log().float())
