"""kvmemnet ask"""

import json

import click

import kvmemnet
from kvmemnet.commands import options


@click.command()
@click.argument("question")
@options.model
@options.memory
@options.format
@options.min_confidence
@options.as_json
@click.option("--explain", is_flag=True, help="Show each hop's keys, values and weights.")
def ask(
    question: str,
    model: str | None,
    memory: tuple[str, ...],
    format: str | None,
    min_confidence: float | None,
    as_json: bool,
    explain: bool,
) -> None:
    """Answer one question, and cite the facts used.

    \b
    Example:
      echo "Ana took the lamp. Ana went to the attic." > house.txt
      kvmemnet ask "Where is the lamp?" --memory house.txt --explain
    """
    qa = kvmemnet.load(model, memory=memory, format=format, min_confidence=min_confidence)
    answer = qa.ask(question, explain=explain)
    if as_json:
        print(json.dumps(answer.to_json()))
    else:
        from kvmemnet.commands.display import show_answer

        show_answer(answer)
