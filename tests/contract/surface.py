"""The public surface as lines of text. To pin additions: python -m tests.contract.surface"""

import dataclasses
import inspect
import json
import tempfile
import typing
from pathlib import Path

import click
from click.testing import CliRunner

import samewise
import samewise.testing
from samewise.api.demo import write_demo
from samewise.cli.app import app
from samewise.rules.registry import built_in_rules

PINNED = Path(__file__).with_name("surface.txt")
_KEYED_BY_FIELD = {"key", "left", "right"}


def surface():
    return {*_library(), *_flags(), *_json_keys(), *_properties()}


def commands(command=app, words=("samewise",)):
    """Every command, with the words that run it."""
    yield " ".join(words), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*words, name))


def _library():
    for module in (samewise, samewise.testing):
        for name in module.__all__:
            thing, place = getattr(module, name), f"python {module.__name__}.{name}"
            yield place
            if inspect.isfunction(thing):
                yield from (f"{place}({argument})" for argument in _arguments(thing))
            elif dataclasses.is_dataclass(thing):
                members = {*dir(thing), *(field.name for field in dataclasses.fields(thing))}
                yield from (f"{place}.{member}" for member in members if not member.startswith("_"))


def _arguments(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from typing.get_args(typing.get_type_hints(function)[name])[0].__annotations__
        else:
            yield name


def _flags():
    for words, command in commands():
        yield f"command {words}"
        options = (option for option in command.params if isinstance(option, click.Option))
        yield from (f"command {words} {flag}" for option in options for flag in option.opts)


def _json_keys():
    with tempfile.TemporaryDirectory() as folder:
        checks = write_demo(Path(folder))
        nation, backup = f"{folder}/prod/NATION.parquet", f"{folder}/backup/NATION_BACKUP.csv"
        runs = {
            "diff": ["diff", nation, backup, "--key", "N_NATIONKEY", "--explain"],
            "tables": ["diff", f"{folder}/prod#*", f"{folder}/prod#*"],
            "scan": ["scan", str(checks)],
            "error": ["diff", nation, f"{folder}/absent.csv"],
        }
        for name, words in runs.items():
            yield from _paths(
                json.loads(CliRunner().invoke(app, [*words, "--format", "json"]).stdout), f"json {name}"
            )


def _paths(document, place):
    if isinstance(document, list):
        for item in document:
            yield from _paths(item, f"{place}[]")
    elif isinstance(document, dict):
        for key, value in document.items():
            yield f"{place}.{key}"
            if key != "changed_by_field" and not ("changed_fields" in document and key in _KEYED_BY_FIELD):
                yield from _paths(value, f"{place}.{key}")


def _properties():
    for name, rule in built_in_rules().items():
        yield f"rule {name}"
        yield from (f"rule {name}.{field.alias or key}" for key, field in rule.model_fields.items())


if __name__ == "__main__":
    kept = PINNED.read_text().splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*kept, *surface()})))
