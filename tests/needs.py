"""A real part that is missing skips its tests on a laptop, and fails them in CI."""

import os

import pytest


def needs(found, what):
    """Return `found` if it is true. `what` names the part and how to get it."""
    if found:
        return found
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")
