"""Teaches the sieve: facts and questions from training stories, against generated chatter and prose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F

from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.memory.ragged import Numbering, Ragged
from kvmemnet.memory.story.sieve import Verdict, cues
from kvmemnet.networks.model import Model
from kvmemnet.readers.words import words
from kvmemnet.records import Question
from kvmemnet.training.practice.stories.story import Story
from kvmemnet.training.practice.stories.wording import Wording

RARE = 20  # a cue in fewer wordings than this gets no weight of its own
PRONOUNS = "he she it they him them both there".split()


def with_sieve(model: Model, questions: Sequence[Question], steps: int) -> Lexicon:
    """The questions must name their supporting facts."""
    facts = [text for q in questions if q.answers for text in (q.text, *_supporting(q))]
    texts = [*((fact, Verdict.FACT) for fact in facts), *others(facts, len(facts) // 10)]
    used = Counter(word for text, _ in texts for word in words(text))
    known = {word for word in (*model.lexicon.common, *words(model.settings.meaningful)) if used[word] >= 3 * RARE}
    seen, verdicts = Counter[tuple[str, ...]](), dict[tuple[str, ...], Verdict]()
    for text, verdict in texts:
        wording = tuple(cues(text, known))
        seen[wording] += verdicts.setdefault(wording, verdict) == verdict  # what can be a fact is one
    counts = Counter(cue for wording in seen for cue in wording)
    numbers = Numbering({length: number for number, length in enumerate("0123")})
    rows = Ragged.of([[numbers[cue if counts[cue] >= RARE else cue[0]] for cue in wording] for wording in seen])
    labels, share = torch.tensor([*verdicts.values()]), torch.tensor([*seen.values()]).sqrt()

    weights = torch.zeros(len(numbers), len(Verdict) - 1, requires_grad=True)
    optimiser, order = torch.optim.AdamW([weights], 0.03, weight_decay=0.03), torch.Generator().manual_seed(0)
    for step, batch in enumerate(torch.multinomial(share, steps * 512, True, generator=order).view(steps, -1)):
        values, starts = map(torch.as_tensor, rows.take(batch.numpy()))
        odds = F.embedding_bag(values, weights, starts[:-1], mode="sum")
        optimiser.param_groups[0]["lr"] = 0.03 * (1 - step / steps)
        optimiser.zero_grad()
        F.cross_entropy(F.pad(odds, (1, 0)), labels[batch]).backward()
        optimiser.step()
    learned = {cue: [round(weight, 1) for weight in row] for cue, row in zip(numbers, weights.tolist())}
    return replace(model.lexicon, cues=dict(sorted(learned.items())), pronouns=PRONOUNS)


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
