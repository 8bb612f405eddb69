"""I, the input: files to facts and questions, each with its source and line."""

from kvmemnet.readers.questions import read_questions
from kvmemnet.readers.splits import test_sets, training_sets

__all__ = ["read_questions", "test_sets", "training_sets"]
