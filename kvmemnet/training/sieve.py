"""Teaches the sieve: facts and questions from training stories, against generated chatter and prose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import nn

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.memory.story.sieve import Verdict, cues
from kvmemnet.networks.model import Model
from kvmemnet.readers.words import words
from kvmemnet.records import Question
from kvmemnet.settings import Settings
from kvmemnet.training.loop import descend, learned
from kvmemnet.training.muon import Optimiser
from kvmemnet.training.practice.stories.story import Story
from kvmemnet.training.practice.stories.wording import Wording

SETTINGS = Settings(batch=512, rate=0.02, decay=0.03)
Cues = tuple[str, ...]  # of one wording
RARE = 20  # a cue in fewer wordings than this gets no weight of its own
PRONOUNS = "he she it they him them both there".split()


def with_sieve(model: Model, questions: Sequence[Question], steps: int) -> Lexicon:
    """The questions must name their supporting facts."""
    facts = [text for q in questions if q.answers for text in (q.text, *_supporting(q))]
    texts = [*((fact, Verdict.FACT) for fact in facts), *others(facts, len(facts) // 10)]
    used = Counter(word for text, _ in texts for word in words(text))
    known = {word for word in (*model.lexicon.common, *words(model.settings.meaningful)) if used[word] >= 3 * RARE}
    sightings, verdicts = Counter[Cues](), dict[Cues, Verdict]()
    for text, verdict in texts:  # the facts come first, so what can be a fact is one
        wording = tuple(cues(text, known))
        if verdicts.setdefault(wording, verdict) == verdict:
            sightings[wording] += 1
    weights = _fitted(sightings, verdicts, SETTINGS.changed(steps=steps))
    return replace(model.lexicon, cues=dict(sorted(weights.items())), pronouns=PRONOUNS)


def _fitted(sightings: Counter[Cues], verdicts: dict[Cues, Verdict], settings: Settings) -> dict[str, list[float]]:
    """Each cue's log odds of each verdict against prose. A rare cue shares the weights of its length."""
    counts = Counter(cue for wording in sightings for cue in wording)
    numbers = Numbering({length: number for number, length in enumerate("0123")})
    rows = Ragged.of([[numbers[cue if counts[cue] >= RARE else cue[0]] for cue in wording] for wording in sightings])
    labels, share = torch.tensor([*verdicts.values()]), torch.tensor([*sightings.values()]).sqrt()
    order = torch.Generator().manual_seed(settings.seed)
    batches = torch.multinomial(share, settings.steps * settings.batch, True, generator=order).view(settings.steps, -1)
    odds = nn.EmbeddingBag.from_pretrained(torch.zeros(len(numbers), len(Verdict) - 1), freeze=False, mode="sum")
    optimiser = Optimiser(odds, settings)

    def learn(step: int) -> float:
        batch = batches[step - 1]
        values, starts = map(torch.as_tensor, rows.take(batch.numpy()))
        return learned(optimiser, F.cross_entropy(F.pad(odds(values, starts[:-1]), (1, 0)), labels[batch]))

    for _ in descend(optimiser, learn):
        pass
    return {cue: [round(weight, 1) for weight in row] for cue, row in zip(numbers, odds.weight.tolist())}


def _supporting(question: Question) -> list[str]:
    return [(question.context or ())[place].text for place in question.supporting]


def others(facts: Sequence[str], rounds: int) -> Iterator[tuple[str, Verdict]]:
    wording = Wording(0)
    for _ in range(rounds):
        story = Story(wording)
        person, other, thing = story.person(), story.person(), story.thing()
        rule = wording.pick(("idle", "idle", "trivia", "remark", "setting", "muse"))
        text = story.loose(rule, thing if rule == "remark" else person, q=other, l=story.place(), u=thing)
        yield f"{person} {text}" if rule == "muse" else text, Verdict.CHATTER
        yield story.loose("unread"), Verdict.PROSE
        yield story.loose(wording.pick(("unread", "unread?")), person), Verdict.PROSE
        # Real prose is mostly wording that no grammar foresees.
        prose = f"{story.loose('unread')} {story.loose('unread')}".split()
        for _ in range(wording.pick((1, 2, 4))):
            prose[wording.pick(range(len(prose)))] = wording.pick(story.loose("unread").split())
        yield " ".join(prose[: wording.pick(range(5, 40))]), Verdict.PROSE
        yield " ".join(prose[-wording.pick(range(2, 9)) :]), Verdict.DOUBTFUL
        # A fact with strange words in it may be everyday wording, or a line of a novel.
        if wording.random() < 0.5:
            fact, start = wording.pick(facts).rstrip(".?").split(), wording.pick(range(max(1, len(prose) - 3)))
            place = wording.pick((0, 1, len(fact), len(fact)))
            fact[place:place] = prose[start : start + wording.pick((3, 4, 5))]
            yield " ".join(fact), Verdict.DOUBTFUL
