"""Every module in `fixtures/` is a plugin, so its fixtures serve all tests."""

from pathlib import Path

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("*.py"))
]
