"""The commands, settings, links and output in the docs are real."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from msgspec import inspect

from guardian import services, settings
from guardian.cli import build
from testkit.cases import case

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
CLI = typer.main.get_command(build())

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def invocations(page, program):
    """Each use of a program, in backquotes or on a line of code, as its arguments."""
    found = re.findall(rf"(?:`|^\$ |^    |^|\| ){program} ([^`#>\n]+)", page.read_text(), re.M)
    return [shlex.split(re.split(r" \| | -- ", words)[0].replace("\\|", "|")) for words in found]


def options(command):
    shown = (parameter for parameter in command.params if not getattr(parameter, "hidden", False))
    return {name for parameter in shown for name in parameter.opts if name.startswith("--")}


def commands(group=CLI, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield (*path, name), command
        yield from commands(command, (*path, name))


@each_page
def test_every_command_and_option_exists(page):
    for words in invocations(page, "guardian"):
        command, known = CLI, options(CLI)
        for word in words:
            if word in getattr(command, "commands", {}):
                command = command.commands[word]
                known |= options(command)
        assert command is not CLI or words[0].startswith("--"), words
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= known, words


def test_every_command_and_option_is_described():
    for path, command in commands():
        assert f"guardian {' '.join(path)}" in MANUAL or f"`{' '.join(path)}" in MANUAL, path
        assert [name for name in options(command) if name not in MANUAL] == [], path


@each_page
def test_every_make_target_exists(page):
    targets = " ".join(re.findall(r"^([\w -]+):(?!=)", (ROOT / "Makefile").read_text(), re.M)).split()
    used = re.findall(r"(?:`|^)make ([\w-]+)(?:`| +#|$)", page.read_text(), re.M)
    assert set(used) <= set(targets)


@each_page
def test_every_example_of_settings_loads(page):
    for text in blocks(page, "toml"):
        # A page may name a Slack destination that an earlier example of its own set up.
        earlier = [each for each in blocks(page, "toml") if "[alerts.slack" in each and "routes" in text]
        assert services.enabled(settings.parse("\n".join([*earlier, text])).services).wanted


def test_every_setting_is_described():
    def keys(kind):
        for field in getattr(kind, "fields", ()):
            yield field.encode_name
            inner = field.type
            yield from keys(getattr(inner, "item_type", None) or getattr(inner, "value_type", inner))

    described = set(re.findall(r"\w+", MANUAL))
    assert set(keys(inspect.type_info(settings.Settings))) <= described


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_output_in_the_readme_is_what_the_command_prints(guardian, monkeypatch):
    monkeypatch.chdir(ROOT)
    (block,) = blocks(ROOT / "README.md", "console")
    command, output = block.split("\n", 1)
    result = guardian(*shlex.split(command)[2:])
    # The exception that it offers ends 30 days from today.
    printed, shown = (re.sub(r"until = \d{4}-\d\d-\d\d", "until", each) for each in (result.out, output))
    assert (result.status, printed) == (1, shown)


def test_the_output_of_uses_is_what_the_command_prints(guardian, tmp_path):
    (block,) = (each for each in blocks(ROOT / "docs/operating.md", "console") if "guardian uses" in each)
    command, output = block.split("\n", 1)
    guardian("replay", case("endpoint-rolls-back").path, "--db", tmp_path / "record.db")
    assert guardian(*shlex.split(command)[2:], "--db", tmp_path / "record.db").out == output
