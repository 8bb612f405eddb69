"""A step reads a relation in one direction. Relation r has step 2r, from subject to value, and 2r + 1, backwards.

These work on single numbers, arrays and tensors alike.
"""

from typing import Any, TypeVar

Steps = TypeVar("Steps", bound=Any)
BACKWARDS = "!"


def forwards(relation: Steps) -> Steps:
    return relation * 2


def backwards(relation: Steps) -> Steps:
    return relation * 2 + 1


def step_of(relation: Steps, is_backwards: Any) -> Steps:
    return relation * 2 + is_backwards


def relation_of(step: Steps) -> Steps:
    return step // 2


def is_backwards(step: Any) -> Any:
    return step % 2 == 1


def opposite(step: Steps) -> Steps:
    """The same relation, read the other way."""
    return step ^ 1


def steps_of(relations: list[int] | tuple[int, ...]) -> list[int]:
    return [step for relation in relations for step in (forwards(relation), backwards(relation))]


def key_text(name: str, relation: str, is_backwards: Any) -> str:
    """A key as it is shown. The paper marks a relation that is read backwards with "!"."""
    return f"{name} {BACKWARDS if is_backwards else ''}{relation}"
