"""kvmemnet ask"""

import json
from dataclasses import replace

import click

import kvmemnet
from kvmemnet.commands import options


@click.command()
@click.argument("question")
@options.model
@options.memory
@options.format
@options.encoding
@options.min_confidence
@options.as_json
@click.option("--explain", is_flag=True, help="Show each hop's keys, values and weights.")
@click.option("--html", metavar="FILE", help="Draw the hops in one self-contained page.")
@options.device
def ask(
    question: str,
    model: str | None,
    memory: tuple[str, ...],
    format: str | None,
    encoding: str | None,
    min_confidence: float | None,
    as_json: bool,
    explain: bool,
    html: str | None,
    device: str | None,
) -> None:
    """Answer one question, and cite the facts used.

    \b
    Example:
      echo "Ana took the lamp. Ana went to the attic." > house.txt
      kvmemnet ask "Where is the lamp?" --memory house.txt --explain --html hops.html
    """
    from kvmemnet.system.outputs import refuse_inputs, writing

    # Under an ASCII locale, the bytes of other letters arrive undecoded.
    question = question.encode(errors="surrogateescape").decode(errors="surrogateescape")
    refuse_inputs([html], [model], memory)
    with writing(html) as page:
        qa = kvmemnet.load(model, memory, format, min_confidence, device=device, encoding=encoding)
        answer = qa.ask(question, explain=explain or bool(page))
        if page:
            from kvmemnet import pictures

            page.write(pictures.hops(answer))
    answer = answer if explain else replace(answer, hops=None)
    if as_json:
        print(json.dumps(answer.to_json()))
    else:
        from kvmemnet.commands.display import show_answer

        show_answer(answer)
