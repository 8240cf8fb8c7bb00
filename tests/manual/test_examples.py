"""The examples of these pages really run, in order, and print what the pages show. `...` stands for anything."""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from samewise.api.demo import write_demo

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^( *)```(console|python)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/how-to.md", "docs/python.md"])
def test_the_examples_of_a_page(page, tmp_path):
    folder = write_demo(tmp_path).parent
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = _BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
    assert blocks
    for _, language, block in blocks:
        if language == "python":
            subprocess.run([sys.executable, "-c", textwrap.dedent(block)], cwd=folder, check=True)
            continue
        for example in re.split(r"^\$ ", textwrap.dedent(block), flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            if command.startswith("cd "):
                folder /= command[3:]
                continue
            command = command.replace("make demo", "samewise demo")
            done = subprocess.run(
                command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
            )
            printed = done.stdout + done.stderr
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                f"$ {command}\n{printed}"
            )


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in _anchors(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
