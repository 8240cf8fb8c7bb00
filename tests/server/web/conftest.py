import contextlib

import pytest
from playwright.sync_api import expect

from samewise.server.web.visit import SESSION_COOKIE
from tests.server.site import in_process
from tests.server.web.visitors import PATIENCE, Reader, session_of

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def site(tmp_path_factory, quick_jobs):
    """The pages only call services, so one kind of store is enough here."""
    with in_process(tmp_path_factory.mktemp("web"), allow_private_webhooks=True) as started:
        yield started


@pytest.fixture(scope="session")
def differing(site):
    """A datastore whose NATION differs from its BACKUP in one name. Tests must leave it as it is."""
    store = site.files()
    store.check_id = store.diff()["id"]
    store.scan()
    store.anomaly_id = store.anomalies()[0]["id"]
    return store


@pytest.fixture
def reader(site):
    """`reader(name)`: that user, without a browser."""
    with contextlib.ExitStack() as opened:

        def start(name="admin", at=site):
            made = Reader(at, name)
            opened.callback(made.http.close)
            return made

        yield start


@pytest.fixture
def visit(browser, site):
    """`visit(path, name)`: a tab in which that user has opened the page.

    The test fails if a script raised, the security policy refused something, or another host was asked.
    """
    troubles = []
    with contextlib.ExitStack() as opened:

        def start(path, name="admin", at=site, **options):
            context = opened.enter_context(browser.new_context(base_url=at.url, **options))
            context.set_default_timeout(PATIENCE)
            if name:
                context.add_cookies([{"name": SESSION_COOKIE, "value": session_of(at, name), "url": at.url}])
            page = context.new_page()
            page.on("pageerror", troubles.append)
            page.on("console", lambda said: "Security Policy" in said.text and troubles.append(said.text))
            page.on("request", lambda asked: asked.url.startswith(at.url) or troubles.append(asked.url))
            page.goto(path)
            return page

        yield start
    assert troubles == []
