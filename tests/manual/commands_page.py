"""docs/commands.md, made from the commands themselves. To rewrite it: python -m tests.manual.commands_page"""

from pathlib import Path

import click

from samewise.cli.app import app
from tests.contract.surface import commands

PAGE = Path(__file__).parents[2] / "docs/commands.md"
_INTRODUCTION = """\
# Commands

<!-- Made from the commands by `python -m tests.manual.commands_page`. -->

Results go to standard output, and progress and errors to standard error. There is no colour in a pipe or under
`NO_COLOR`. For completion in bash, add `eval "$(_SAMEWISE_COMPLETE=bash_source samewise)"` to its start-up file;
`zsh_source` and `fish_source` serve those shells.
"""


def commands_page():
    sections = (f"\n## {words}\n\n```text\n{_help(words, command)}\n```\n" for words, command in commands())
    return _INTRODUCTION + "".join(sections)


def _help(words, command):
    return click.Context(command, info_name=words, terminal_width=110, **app.context_settings).get_help()


if __name__ == "__main__":
    PAGE.write_text(commands_page(), encoding="utf-8")
