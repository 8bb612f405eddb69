"""I, the input: files to facts and questions, each with its source and line."""

from kvmemnet.readers.databases import write_ahead_log
from kvmemnet.readers.facts import FORMATS, folder_files, member_facts, read_facts, stream_facts
from kvmemnet.readers.prose import is_question, sentences
from kvmemnet.readers.questions import MAX_QUESTION, read_questions
from kvmemnet.readers.splits import test_sets, training_sets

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
