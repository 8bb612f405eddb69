import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from kvmemnet.answer.reader import wording
from kvmemnet.answer.reader.span import Span
from kvmemnet.errors import InputError
from kvmemnet.memory.facts import Memory
from kvmemnet.memory.prose.slots import ProseSlots, Slot
from kvmemnet.memory.stems import terms
from kvmemnet.networks.pretrained import Pretrained, pretrained
from kvmemnet.networks.prose import ProseNetwork
from kvmemnet.query.prose import EMBEDDED, HASHED, POOL
from kvmemnet.readers import read_facts
from kvmemnet.records import Fact, Question
from kvmemnet.settings import MIN_CONFIDENCE
from kvmemnet.system.downloads.models import EMBEDDER, FILES, FOLDER, JUDGE, READER, RERANKER, folder_of
from tests.paths import ROOT

DOCUMENTS = ROOT / "tasks" / "data" / "documents"


def told(*texts, title=None):
    return [Fact(text, "typed", line, None, title) for line, text in enumerate(texts, 1)]


def ask(prose, text, context=None):
    guess = next(prose.guesses([Question(text, context and tuple(context))], cite=True))
    return guess.answer(text, guess.confidence >= MIN_CONFIDENCE, cite=True, explain=True)


@pytest.fixture(scope="module")
def handbook():
    return ProseNetwork(Memory(read_facts(DOCUMENTS / "handbook.md") + read_facts(DOCUMENTS / "manual.md")))


@pytest.fixture
def encoded(monkeypatch):
    """The texts that were embedded or reranked."""
    texts, embed, relevance = [], Pretrained.embed, Pretrained.relevance
    monkeypatch.setattr(Pretrained, "embed", lambda self, new: texts.extend(new) or embed(self, new))
    monkeypatch.setattr(Pretrained, "relevance", lambda self, q, new: texts.extend(new) or relevance(self, q, new))
    return texts


def test_the_forward_passes_equal_those_of_transformers():
    import transformers as hf

    question, texts = "Who mends the kiln?", ["Zoë mends the kiln on Fridays.", "It is hot."]
    ours = pretrained(EMBEDDER)
    theirs = hf.AutoModel.from_pretrained(folder_of(EMBEDDER))
    for text, states in zip(texts, ours.states(ours.tokenizer.encode_batch(texts))):
        wanted = theirs(torch.tensor([ours.tokenizer.encode(text).ids])).last_hidden_state[0]
        assert torch.allclose(states, wanted, atol=1e-4)

    for name in RERANKER, JUDGE:
        pair = pretrained(name).tokenizer.encode(question, texts[0])
        theirs = hf.AutoModelForSequenceClassification.from_pretrained(folder_of(name))
        wanted = theirs(torch.tensor([pair.ids]), token_type_ids=torch.tensor([pair.type_ids])).logits.item()
        assert pretrained(name).relevance(question, texts)[0] == pytest.approx(wanted, abs=1e-3)
        assert pretrained(name, quick=True).relevance(question, texts)[0] == pytest.approx(wanted, abs=0.2)

    pair = pretrained(READER).tokenizer.encode(question, texts[0])
    out = hf.AutoModelForQuestionAnswering.from_pretrained(folder_of(READER))(torch.tensor([pair.ids]))
    kept = [token for token, sequence in enumerate(pair.sequence_ids) if token == 0 or sequence == 1]
    wanted = torch.stack([out.start_logits[0, kept], out.end_logits[0, kept]], 1)
    assert torch.allclose(pretrained(READER).bounds(question, texts[0])[0], wanted, atol=1e-3)
    assert torch.allclose(pretrained(READER, quick=True).bounds(question, texts[0])[0], wanted, atol=0.3)


def test_an_answer_is_a_short_span_with_its_sentence_and_hops(handbook):
    answer = ask(handbook, "who maintains TIDEWATCH")
    assert answer.answers == ["Ravi Menon"]
    [fact] = answer.evidence
    assert fact.text.endswith("maintained by Ravi Menon.") and (Path(fact.source).name, fact.line) == ("manual.md", 19)
    assert answer.hops[-1][0][:2] == (f"Configuring tidewatch: {fact.text}", fact.text)
    assert [sum(read.weight for read in hop) for hop in answer.hops] == pytest.approx([1] * len(answer.hops))


def test_a_sentence_that_shares_no_word_is_found_by_its_embedding(handbook):
    question = "When are wages disbursed?"
    assert not any(terms(question) & terms(f"{fact.title} {fact.text}") for fact in handbook.memory.sentences)
    assert ask(handbook, question).hops[-1][0].value.startswith("Salaries are paid")


def test_a_heading_tells_like_sentences_apart():
    facts = told("It opens at 9:00.", title="Library") + told("It opens at 6:30.", title="Swimming pool")
    prose = ProseNetwork(Memory(facts))
    assert ask(prose, "When does the swimming pool open?").answers == ["6:30"]
    assert ask(prose, "When does the library open?").answers == ["9:00"]


@pytest.mark.parametrize(
    "question",
    [
        "Where is Mary?",
        "What is the dress code?",
        "Is alcohol reimbursed?",
        "Why is the fire alarm tested on Wednesdays?",
        "What is the total of the referral bonus and the desk contribution?",
    ],
)
def test_what_memory_does_not_state_is_declined(handbook, question):
    assert ask(handbook, question).answers == []


@pytest.mark.parametrize(
    ("question", "sentence", "answer", "unstated"),
    [
        ("How much did we spend in total?", "Rent was 400 and food was 90.", "400", True),
        ("How much did we spend in total?", "The total was 490.", "490", False),
        ("What is the sum of the fees?", "The summer fee is 40 pounds.", "40 pounds", True),
        ("How many offices are there?", "Our offices are in the city.", "the city", True),
        ("How much older is Ana than Bo?", "Ana is 40 and Bo is 30.", "40", True),
        ("How much water is in the tank?", "The tank holds 2 litres.", "2 litres", False),
        ("How many offices are there?", "We have offices in Oslo and Rome.", "Oslo and Rome", True),
        ("Why did the shop close?", "The shop closed in May.", "May", True),
        ("Why did the shop close?", "The shop closed because rents rose.", "rents rose", False),
    ],
)
def test_sums_counts_and_reasons_must_be_stated(question, sentence, answer, unstated):
    assert wording.unstated(question, Span(answer, [Slot(Fact(sentence), sentence, 0)], 0, 1)) == unstated


def test_only_questions_that_want_yes_or_no_are_taken_for_them():
    assert all(map(wording.yes_or_no, ["Isn’t it due?", "can I park here", "Does Ana sing when she cooks?"]))
    others = ["Is it red or blue?", "Can you tell me when it opens?", "Isabel lives where?", "Canada's capital?"]
    others += ["Could you please tell me when it is due?", "Do we know where it is?", "Will's birthday is when?"]
    assert not any(map(wording.yes_or_no, others))


@pytest.mark.parametrize(
    ("later", "wanted"),
    [
        ("The invoice is due on 10 April.", "10 April"),
        ("Actually the invoice is now due on 10 April.", "10 April"),
        ("The invoice was sent on 10 February.", "3 March"),
        ("The rent is due on 10 April.", "3 March"),
    ],
)
def test_a_later_statement_wins_only_over_one_that_it_restates(later, wanted):
    memory = Memory(told("The invoice is due on 3 March."))
    prose = ProseNetwork(memory)
    assert ask(prose, "When is the invoice due?").answers == ["3 March"]
    memory.add(told(*(f"Shelf {number} holds jars." for number in range(40)), later))
    answer = ask(prose, "When is the invoice due?")
    assert answer.answers == [wanted] and wanted in answer.evidence[0].text


def test_a_forgotten_sentence_is_never_cited():
    memory = Memory(told("The kiln is mended by Zoë Brandt-Ruiz.", "The shop opens at noon."))
    prose = ProseNetwork(memory)
    assert ask(prose, "Who mends the kiln?").answers == ["Zoë Brandt-Ruiz"]
    memory.forget(1)
    answer = ask(prose, "Who mends the kiln?")
    assert not answer.answers and "Zoë" not in str(answer.hops)
    memory.clear()
    assert ask(prose, "Who mends the kiln?").hops == []


def test_a_context_joins_the_shared_memory_for_its_own_question_only(handbook):
    context = told("The canteen is run by Ola Berg.", title="Food")
    assert ask(handbook, "Who runs the canteen?", context).answers == ["Ola Berg"]
    assert ask(handbook, "How long is probation?", context).answers == ["six months"]
    assert ask(handbook, "Who runs the canteen?").answers == []
    repeated = ask(handbook, "How long is probation?", handbook.memory.sentences[4:8])
    assert repeated.answers == ["six months"]
    assert len({read.key for read in repeated.hops[-1]}) == len(repeated.hops[-1])


def test_a_question_gets_the_same_answer_alone_and_among_others(handbook):
    questions = [Question(text) for text in ("How much vacation do I get?", "What does E4 mean?")]
    together = [guess[:2] for guess in handbook.guesses(questions, cite=False)]
    answers, confidence, _ = next(handbook.guesses(questions[1:], cite=True))
    assert together[1] == (answers, confidence)


def test_a_large_memory_encodes_only_what_hashing_finds(encoded):
    filler = [f"Crate {number} was packed on dock {number % 7}." for number in range(EMBEDDED)]
    prose = ProseNetwork(Memory(told(*filler, "Crate 12 belongs to Ines Faro.", *filler[:50], title="Stock")))
    assert ask(prose, "Who does crate 12 belong to?").answers == ["Ines Faro"]
    assert ask(prose, "Who painted the crate?").answers == []
    assert len(encoded) <= POOL + 5 * HASHED


def test_the_end_of_an_overlong_sentence_is_read():
    text = "rain and wind and " * 400 + "the harbour master is called Edda Voss"
    answer = ask(ProseNetwork(Memory(told(text))), "What is the harbour master called?")
    assert answer.answers == ["Edda Voss"] and answer.evidence[0].text == text


@pytest.mark.parametrize("question", ["?", "[SEP] </s> <mask>", "倉庫はどこ？", "why " * 600])
def test_odd_questions_are_declined(question):
    assert ask(ProseNetwork(Memory(told("The </s> tag [SEP] ends it.", "..."))), question).answers == []


def test_a_growing_index_equals_a_fresh_one():
    facts = read_facts(DOCUMENTS / "manual.md")
    growing = ProseSlots(held := facts[:9])
    held += facts[9:]
    growing.catch_up()
    asked = terms("descaling the water tanks")
    assert growing.by_words(asked).tolist() == ProseSlots(facts).by_words(asked).tolist()
    scanned = [number for number, slot in enumerate(growing.slots) if "tank" in slot.value]
    assert list(growing.index["tank"]) == scanned


def test_with_no_network_and_no_cache_it_says_what_to_do(tmp_path):
    kept = {name: value for name, value in os.environ.items() if name not in (FOLDER, "HF_HUB_CACHE")}
    command = [sys.executable, "-m", "kvmemnet", "ask", "How long is probation?", "--memory", DOCUMENTS / "handbook.md"]
    env = kept | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert FOLDER in done.stderr and "Traceback" not in done.stderr


def test_every_model_is_fetched_at_first_use(monkeypatch):
    fetched = []
    monkeypatch.setattr("kvmemnet.networks.prose.folder_of", fetched.append)
    ProseNetwork(Memory())
    assert set(fetched) == {RERANKER, READER, JUDGE, EMBEDDER}


def test_models_come_from_a_folder_and_damage_is_named(tmp_path, monkeypatch):
    cached, folder = folder_of(EMBEDDER), tmp_path / "mine"
    monkeypatch.setenv(FOLDER, str(tmp_path))
    with pytest.raises(InputError, match="model.safetensors"):
        pretrained("someone/mine")
    folder.mkdir()
    for name in FILES[:-1]:
        (folder / name).symlink_to(cached / name)
    (folder / FILES[-1]).write_bytes(b"cut off")
    with pytest.raises(InputError, match="damaged"):
        pretrained("someone/mine")
    (folder / FILES[-1]).unlink()
    (folder / FILES[-1]).symlink_to(cached / FILES[-1])
    assert pretrained("someone/mine").embed(["a lamp"]).norm().item() == pytest.approx(1)
