"""The manual against the code. `make docs` checks its links; test_chats.py runs the tutorial."""

import re
import runpy

import pytest
import typer
from manual import ROOT, commands_in
from pydantic import BaseModel

from auditor.checks.language.catalogue import checks_at
from auditor.cli.main import app

HOOK = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def built(name):
    return HOOK["on_page_markdown"]((ROOT / "docs" / "reference" / name).read_text("utf-8"))


def test_the_reference_page_lists_every_check_with_its_depth():
    page = built("checks.md")
    for found in checks_at("thorough"):
        assert f"| `{found.name}` | {found.family} | {found.depth} |" in page


def test_the_reference_reaches_inner_commands_and_keys():
    assert "## audit history add" in built("commands.md")
    assert re.search(r"### classifier\.select\n\n.*\| `lowest_loss` \|", built("spec.md"), re.S)
    assert re.search(r"\| `margin` \|.*\| `0\.2` \|", built("spec.md"))
    assert "| `checks` | list of [Check](#check) |" in built("report.md")


def test_a_key_or_an_option_without_a_description_is_a_warning(caplog):
    class Keys(BaseModel):
        bare: int = 0

    bare = typer.Typer(add_completion=False)

    @bare.command(help="Described.")
    def command(flag: bool = False): ...

    list(HOOK["user_keys"](Keys))
    list(HOOK["commands"](typer.main.get_command(bare), "command"))
    assert [record.args for record in caplog.records] == [("bare",), ("command --flag",)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_on_a_page_has_the_options_that_it_is_given(page):
    for words, _ in commands_in(page):
        command = typer.main.get_command(app)
        for word in words:
            command = getattr(command, "commands", {}).get(word, command)
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, words


def test_the_readme_and_the_source_name_only_pages_that_exist():
    sources = [*ROOT.glob("auditor/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]
    for path in (ROOT / "README.md", *sources):
        for name, anchor in re.findall(r"(docs/[\w/-]+\.\w+)#?([\w-]*)", path.read_text("utf-8")):
            assert (ROOT / name).is_file(), path
            if anchor:
                heading = f"(?im)^#+ {anchor.replace('-', '[ -]')}$"
                assert re.search(heading, (ROOT / name).read_text("utf-8")), (path, anchor)
