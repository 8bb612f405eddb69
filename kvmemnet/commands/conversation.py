"""The shell's loop and its slash commands."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kvmemnet import readers
from kvmemnet.commands.display import fact_line, show_answer
from kvmemnet.commands.messages import complain, counted, notice, visible
from kvmemnet.errors import InputError
from kvmemnet.records import Answer

if TYPE_CHECKING:
    from kvmemnet.answerer import Answerer

HELP = "A statement, or subject | relation | object, is remembered. A question is answered."
DIALOGUE_HELP = "Each line gets a reply, and both are remembered. An empty line is silence."
COMMANDS = {  # name: its argument, and what it does
    "/help": ("", "Show this list"),
    "/list": ("", "List the facts in memory, with their ids"),
    "/forget": ("N...", "Forget the facts with these ids, or all that came from a file or folder"),
    "/clear": ("", "Forget everything"),
    "/load": ("SOURCE", "Read a file, a folder or a store"),
    "/explain": ("", "Show each hop's keys, values and weights for the last question"),
    "/quit": ("", "Leave; so does Ctrl-D"),
}
# "List the films by Ridley Scott" asks, while "List prices are up" and "Count Orlok went home" tell.
REQUEST = re.compile(
    r"(?:please,? )?(?:(?:tell|show|give|find) (?:me|us)|(?:list|name|show|find|count) (?:the|an?|all|every\w*|each)"
    r"|(?:list|name|show)(?= \w)(?! (?:\S+ )?(?:is|are|was|were|has|have|will|of)\b))\b",
    re.IGNORECASE,
)


class Conversation:
    def __init__(self, qa: "Answerer", encoding: str | None = None) -> None:
        self.qa, self.encoding = qa, encoding
        self.greeting = DIALOGUE_HELP if qa.holds_dialogues else "Type a fact or a question."
        self.at_terminal = sys.stdin.isatty()
        self.last_question: str | None = None
        self.last_turn: Answer | None = None  # of a dialogue, which cannot be asked again once memory holds it

    def run(self) -> None:
        for line in map(str.strip, typed_lines(self.greeting) if self.at_terminal else piped_lines()):
            if line == "/quit":
                return
            try:
                if line.startswith("/"):
                    self.obey(*line.split(maxsplit=1))
                elif self.qa.holds_dialogues:
                    self.last_turn = self.qa.converse(line)
                    show_answer(replace(self.last_turn, hops=None))
                elif line:
                    self.hear(line)
                sys.stdout.flush()  # a program at the other end of a pipe may be waiting for the answer
            except BrokenPipeError:
                raise
            except (InputError, OSError) as error:
                complain(error)
            except (KeyboardInterrupt, click.Abort):
                if not self.at_terminal:
                    raise
                notice("Cancelled.")

    def hear(self, line: str) -> None:
        triple = line.count("|") >= 2  # its names may hold full stops, or look like questions
        for sentence in [line] if triple else readers.sentences(line):
            if not triple and (readers.is_question(sentence) or REQUEST.match(sentence)):
                self.last_question = sentence
                show_answer(self.qa.ask(sentence))
                continue
            for fact in self.qa.tell(sentence):
                if self.at_terminal:
                    notice(f"Remembered: {fact.text}")

    def obey(self, name: str, argument: str = "") -> None:
        if name not in COMMANDS:
            raise InputError(f"there is no command {name}; /help lists them")
        if bool(argument) != bool(COMMANDS[name][0]):
            raise InputError(f"write it as {name} {COMMANDS[name][0]}".strip())
        memory = self.qa.memory
        memory.refresh()
        if name in ("/forget", "/clear"):
            self.last_turn = None  # it may cite what is forgotten
        match name:
            case "/help":
                print(DIALOGUE_HELP if self.qa.holds_dialogues else HELP)
                for command, (takes, purpose) in COMMANDS.items():
                    print(f"  {command + ' ' + takes:<14}{purpose}")
            case "/list":
                fact = None
                for id, fact in memory.numbered():
                    print(fact_line(id, fact, fact.text))
                if fact is None:
                    print("Memory is empty.")
            case "/forget":
                self.forget(argument)
            case "/clear":
                if memory.store and self.at_terminal:
                    question = visible(f"Erase every fact in {memory.store.path}?")
                    if not click.confirm(question, err=True):
                        return
                memory.clear()
                print("Memory is empty.")
            case "/load":
                if path_of(argument) == "-":
                    raise InputError("standard input holds the shell's own lines; name a file or folder")
                print(f"Read {counted(len(self.qa.read(path_of(argument), encoding=self.encoding)), 'fact')}.")
            case "/explain" if self.last_turn:
                show_answer(self.last_turn)
            case "/explain":
                if self.last_question is None:
                    raise InputError("ask a question first")
                show_answer(self.qa.ask(self.last_question, explain=True))

    def forget(self, argument: str) -> None:
        words = argument.replace(",", " ").split()
        if words and all(re.fullmatch(r"-?\d{1,19}", word) for word in words):
            for fact in self.qa.memory.forget([int(word) for word in words]):
                print(visible(f"Forgot: {fact.text}"))
        else:
            print(f"Forgot {counted(len(self.qa.memory.forget(source=path_of(argument))), 'fact')}.")


def path_of(argument: str) -> str:
    """Allows the quotes and the ~ that people are used to."""
    name = argument[1:-1] if argument[0] == argument[-1] and argument[0] in "'\"" else argument
    return str(Path.home() / name[2:]) if name.startswith("~/") else name


def piped_lines() -> Iterator[str]:
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            yield line.decode("utf-8-sig")
        except UnicodeDecodeError:
            complain(InputError("is not UTF-8, so it was skipped; /load reads other encodings", "<stdin>", number))


def typed_lines(greeting: str) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter

    purposes = {name: purpose for name, (_, purpose) in COMMANDS.items()}
    # The default history is not written to disk, where a forgotten fact would live on.
    prompt: PromptSession[str] = PromptSession(
        "> ", completer=WordCompleter(list(COMMANDS), meta_dict=purposes, sentence=True), complete_while_typing=False
    )
    notice(f"{greeting} /help lists the commands, and Ctrl-D leaves.")
    while True:
        try:
            yield from prompt.prompt().splitlines() or [""]  # a paste may hold several lines
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
