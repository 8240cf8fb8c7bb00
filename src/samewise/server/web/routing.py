"""Declaring pages. Every route made here checks the session and, if it is a POST, the form's CSRF token."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from samewise.errors import SamewiseError
from samewise.server.refusals import InvalidError, Problem, RefusedError, UnauthenticatedError
from samewise.server.services import credentials
from samewise.server.web.forms import Form
from samewise.server.web.visit import Guest, Visit

View = Callable[..., Response]
"""Takes the visit, and then the parameters of its path by name."""
Declared = TypeVar("Declared", bound=View)

_MOST_FORM_FIELDS = 20_000  # A table of 1,000 fields can be ticked whole in several pickers.


class Routes:
    """The pages of one module. Only `public` ones are served without a session."""

    def __init__(self, *, public: bool = False) -> None:
        self.public = public
        self.declared: list[Route] = []

    def get(self, path: str) -> Callable[[Declared], Declared]:
        return self._declaring("GET", path, None)

    def post(self, path: str, *, again: View | None = None) -> Callable[[Declared], Declared]:
        """If a service refuses the form, the page `again` shows why, and keeps what was typed."""
        return self._declaring("POST", path, again)

    def _declaring(self, method: str, path: str, again: View | None) -> Callable[[Declared], Declared]:
        def declare(view: Declared) -> Declared:
            async def endpoint(request: Request) -> Response:
                sent = await _read_form(request) if method == "POST" else None
                return await run_in_threadpool(self._answer, Guest(request, sent), view, again)

            self.declared.append(Route(path, endpoint, methods=[method]))
            return view

        return declare

    def _answer(self, guest: Guest, view: View, again: View | None) -> Response:
        try:
            with self._admitting(guest) as visit:
                if guest.request.method == "POST" and not guest.sent_its_token():
                    return visit.refusal(403, "This form is out of date. Go back, reload it, and try again.")
                return _attempt(visit, view, again, guest.request.path_params)
        except UnauthenticatedError:
            wanted = guest.here() if guest.request.method == "GET" else "/"
            return guest.redirect("/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'next': wanted})}")

    @contextlib.contextmanager
    def _admitting(self, guest: Guest) -> Iterator[Guest]:
        if self.public:
            yield guest
            return
        with credentials.by_session(guest.server, guest.secret) as caller:
            yield Visit(guest.request, guest.sent, caller)


def _attempt(visit: Guest, view: View, again: View | None, parameters: dict[str, Any]) -> Response:
    try:
        return view(visit, **parameters)
    except SamewiseError as error:
        visit.status = error.status if isinstance(error, RefusedError) else 422
        if again is None:
            return visit.refusal(visit.status, str(error))
        visit.sent.problems = error.problems if isinstance(error, InvalidError) else [Problem("", str(error))]
        return _attempt(visit, again, None, parameters)


async def _read_form(request: Request) -> Form:
    entries: dict[str, list[str]] = {}
    async with request.form(max_files=0, max_fields=_MOST_FORM_FIELDS) as form:
        for name, value in form.multi_items():
            entries.setdefault(name, []).append(str(value))
    return Form(request.url.path, entries)
