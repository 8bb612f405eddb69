"""I, the input: files to facts and questions, each with its source and line."""

from kvmemnet.readers.facts.databases import write_ahead_log
from kvmemnet.readers.facts.sources import FORMATS, folder_files, member_facts, read_facts, stream_facts
from kvmemnet.readers.questions.formats import MAX_QUESTION, read_questions
from kvmemnet.readers.questions.splits import test_sets, training_sets
from kvmemnet.readers.splitting import is_question, sentences

__all__ = [
    "FORMATS",
    "MAX_QUESTION",
    "folder_files",
    "is_question",
    "member_facts",
    "read_facts",
    "read_questions",
    "sentences",
    "stream_facts",
    "test_sets",
    "training_sets",
    "write_ahead_log",
]
