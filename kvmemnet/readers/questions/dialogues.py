"""Dialog bAbI's format: numbered lines, each a fact, or what the user said and the reply with a tab between them."""

from kvmemnet.errors import InputError
from kvmemnet.readers.babi import NUMBERED
from kvmemnet.readers.files import Lines
from kvmemnet.records import Fact, Question

SILENCE = "<SILENCE>"  # a turn in which the user says nothing
_SENTENCE = 3  # words, from which an answer is more than a name


def is_dialogue(lines: Lines) -> bool:
    """Unlike in bAbI, most turns ask no question, most replies are sentences, and none names supporting facts."""
    turns = [content.rstrip().split("\t") for _, content in lines if "\t" in content.rstrip()]
    if not turns or any(len(fields) > 2 for fields in turns):
        return False
    asking = sum(said.rstrip().endswith("?") for said, _ in turns)
    wordy = sum(len(reply.split()) >= _SENTENCE for _, reply in turns)
    return 2 * asking < len(turns) < 2 * wordy


def read_dialogues(lines: Lines, source: str) -> list[Question]:
    """A question for each turn. Its context is the dialogue so far, ending in what the user has just said."""
    questions: list[Question] = []
    so_far: list[Fact] = []
    for line, content in lines:
        if not (found := NUMBERED.match(content)):
            raise InputError(
                "a dialogue's line starts with its number in the dialogue, then has its text", source, line
            )
        if found[1] == "1":
            so_far = []
        said, _, reply = map(str.strip, found[2].partition("\t"))
        so_far.append(Fact(said, source, line))
        if reply:
            questions.append(Question(said, tuple(so_far), (reply,), "reply", source=source, line=line))
            so_far.append(Fact(reply, source, line))
    return questions
