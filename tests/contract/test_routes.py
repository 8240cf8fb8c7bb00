"""The routes and the keys of their answers are public. Add to routes.txt freely; remove nothing from it."""

from pathlib import Path

from samewise.server.api.app import api
from samewise.server.context import Server
from samewise.server.settings import Settings

PINNED = Path(__file__).with_name("routes.txt")


def described(document):
    """A line for each route, and one for each model that an answer can hold."""
    schemas, models, lines = document["components"]["schemas"], {}, []

    def names_in(schema):
        if isinstance(schema, list):
            return [name for each in schema for name in names_in(each)]
        if not isinstance(schema, dict):
            return []
        if "$ref" not in schema:
            return names_in(list(schema.values()))
        name = schema["$ref"].rpartition("/")[2]
        if name not in models:
            models[name] = sorted(schemas[name].get("properties") or schemas[name]["enum"])
            names_in(schemas[name])
        return [name]

    for path, methods in sorted(document["paths"].items()):
        for method, operation in sorted(methods.items()):
            names_in(operation["responses"])
            [success] = [status for status in operation["responses"] if status.startswith("2")]
            lines.append(
                " ".join([method.upper(), path, success, *names_in(operation["responses"][success])])
            )
    return lines + [f"{name}: {' '.join(keys)}" for name, keys in sorted(models.items())]


def test_the_api_is_as_it_is_pinned(tmp_path):
    with Server(Settings(home=tmp_path)) as server:
        assert described(api(server).openapi()) == PINNED.read_text().splitlines()
