import functools

import pytest


@pytest.fixture(scope="session")
def backend(request, tmp_path_factory):
    """The session's one instance of a Backend class."""
    return functools.cache(lambda kind: kind(request, tmp_path_factory.mktemp(kind.__name__)))
