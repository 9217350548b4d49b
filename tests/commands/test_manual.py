"""The manual's links resolve, its commands parse, and its first examples run."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
import typer.main

from tcfdnet.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(block):
    lines = re.split(r"\n|&&", block.replace("\\\n", ""))
    return [shlex.split(line, comments=True)[1:] for line in lines if line.strip().startswith("tcfdnet ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_command_in_the_manual_parses():
    lines = [words for page in PAGES for block in blocks(page, "sh") for words in commands(block)]
    assert len(lines) > 20
    for words in lines:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("tcfdnet", words)


def test_the_first_examples_run(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in commands(blocks(ROOT / "docs/identifying.md", "sh")[0]):
        status, _, errors = run_cli(*words)
        assert status == 0, errors
    for name in "identifying.md", "python.md":
        example = {}
        exec(blocks(ROOT / "docs" / name, "python")[0], example)
        assert example["result"].candidates


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_python_name_in_the_manual_exists(page):
    text = page.read_text("utf-8")
    imported = [
        f"{module}.{name}"
        for module, names in re.findall(r"from (tcfdnet\S*) import ([\w, ]+)", text)
        for name in names.replace(",", " ").split()
    ]
    for name in imported + re.findall(r"`(tcfdnet(?:\.\w+)+)", text):
        assert pkgutil.resolve_name(name), name
