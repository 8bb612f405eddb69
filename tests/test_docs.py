"""Runs the manual: each page's ```sh and ```python blocks in order, and the example in each --help.

A block that fetches or needs a data set, or takes long, is fenced as ```bash or ```py and is not run.
A line of Python that ends in a comment such as `# ["attic"]` must have that value.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from click.testing import CliRunner

from kvmemnet.commands import main
from kvmemnet.commands.reference import contexts
from tests.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^.*<<\s*'?(\w+)(?s:.*?)^\1$|^[^#\n].*", re.MULTILINE)  # a here-document, or a line
OUTSIDE = re.compile(r"kvmemnet download|hf:|(?<![\w/])data/|\./run|pip install|-m tasks|--nnodes|--rdzv")
EXAMPLES = {context.command_path: context.get_help().partition("Example:\n")[2] for context in contexts()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "examples", "examples")


def run_sh(block):
    for command in (found[0] for found in COMMAND.finditer(block.replace("\\\n", ""))):
        if command.startswith("kvmemnet ") and not set(command) & set("|<>$&;*"):  # spares importing torch again
            result = CliRunner().invoke(main, shlex.split(command, comments=True)[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{command}\n{result.output}"
        else:
            subprocess.run(["bash", "-eo", "pipefail", "-c", command], stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs(page):
    names, blocks = {}, BLOCK.findall(page.read_text("utf-8"))
    assert not [block for _, block in blocks if OUTSIDE.search(block)], "fence these as ```bash or ```py"
    for language, block in blocks:
        if language == "sh":
            run_sh(block)
        else:
            exec(re.sub(r"(?m)^(\S[^#\n]*?)  # (\[.*\])$", r"assert (found := \1) == \2, found", block), names)


@pytest.mark.parametrize("command", [command for command in EXAMPLES if command != "kvmemnet download"])
def test_the_example_in_help_runs(command):
    assert "kvmemnet " in (example := dedent(EXAMPLES[command].partition("\n\n")[0]))
    run_sh(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    folders = "kvmemnet", "examples", "tasks", "tests"
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", page.read_text("utf-8"))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
