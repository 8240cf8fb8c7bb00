"""Every module in `fixtures/` is a plugin, so its fixtures serve all tests."""

from pathlib import Path

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("*.py"))
]


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other workers are not left waiting for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_public_client.py")
