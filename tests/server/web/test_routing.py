"""Sessions, CSRF tokens, and the answers to requests that are wrong."""

import re

import pytest

from samewise.server.services import signing_in
from samewise.server.web.app import declared_routes
from samewise.server.web.visit import SESSION_COOKIE
from tests.server.site import unique
from tests.server.web.visitors import words

PASSWORD = "a long enough phrase"


def paths(method):
    return [re.sub(r"\{.*?\}", "1", route.path) for route in declared_routes() if method in route.methods]


@pytest.fixture(scope="module")
def member(site):
    return site.admin.post("/users", {"name": unique("member"), "password": PASSWORD})["name"]


def test_no_form_is_accepted_without_the_token_of_its_own_session(site, reader):
    admin, other_token = reader(), reader(site.user().name).token()
    for path in paths("POST"):
        for sent in ({}, {"csrf": other_token}, {"csrf": "é"}):
            response = admin.http.post(path, data=sent)
            assert (response.status_code, "This form is out of date" in response.text) == (403, True), path


def test_every_page_asks_a_stranger_to_sign_in(reader):
    stranger = reader(None)
    assert {stranger.get(path).url.path for path in paths("GET")} == {"/sign-in", "/sign-in/1"}
    answers = (stranger.http.post(path, data={"csrf": stranger.token()}) for path in paths("POST"))
    assert all(answer.url.path.startswith("/sign-in") for answer in answers)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/checks?status=Draft", "/checks?status=Draft"),
        *(
            (elsewhere, "/")
            for elsewhere in ("//host.invalid", "https://host.invalid", "/\\host", "/\t/host", "")
        ),
    ],
)
def test_signing_in_leads_on_to_the_page_asked_for_but_never_off_the_server(reader, member, wanted, reached):
    guest = reader(None)
    form = {"csrf": guest.token(), "name": member, "password": PASSWORD, "next": wanted}
    before = guest.http.cookies[SESSION_COOKIE]
    response = guest.http.post("/sign-in", data=form, follow_redirects=False)
    assert response.headers["Location"] == reached
    assert response.cookies[SESSION_COOKIE] != before
    assert re.search("HttpOnly.*SameSite=lax", response.headers["Set-Cookie"])


def test_a_wrong_password_is_refused_and_not_sent_back(reader, member):
    page = reader(None).post("/sign-in", {"name": member, "password": "not the phrase"}, expect=401)
    assert "The name or the password is wrong." in words(page)
    assert member in page.text
    assert "not the phrase" not in page.text


def test_signing_out_ends_the_session_on_the_server(site, reader):
    user = reader(site.user().name)
    secret = user.http.cookies[SESSION_COOKIE]
    user.post("/sign-out")
    assert (
        site.http.get("/", headers={"Cookie": f"{SESSION_COOKIE}={secret}"}).headers["Location"] == "/sign-in"
    )


def test_a_link_survives_a_preview_and_works_once(site, reader):
    made = reader().post("/settings/users", {"name": unique("invited")})
    link = re.search(r'id="secret"[^>]* value="([^"]+)"', made.text)[1]
    reader(None).get(link)
    assert "Choose a password" in words(reader(None).post(link))
    assert "already used" in words(reader(None).post(link, expect=401))


def test_cookies_are_secure_where_the_public_address_is_https(own_site):
    site = own_site(worker=False, public_url="https://samewise.test")
    assert "Secure" in site.http.get(signing_in.first_link(site.server).path).headers["Set-Cookie"]


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/nowhere", 404, "There is no page at this address."),
        ("/anomalies/999999", 404, "No anomaly 999999 that you can see."),
        ("/checks/" + "9" * 30, 404, "No check"),
        ("/anomalies?page=0", 422, "page"),
        ("/anomalies?status=Sleepy", 422, "status"),
        ("/settings/audit?start_date=soon", 422, "start_date"),
        ("/checks/new?rule=nothing", 404, "No rule 'nothing'"),
        ("/checks/new?rule=notNull&datastore_id=x", 422, "Choose from the list."),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(differing, reader, path, status, says):
    assert says in words(reader().get(path, expect=status))


@pytest.mark.parametrize("junk", ["", "x", "-1", "\0", "9" * 40])
def test_no_form_breaks_on_junk(site, differing, reader, junk):
    """Sent by someone who may read everything of a datastore and draft on it, but change nothing."""
    drafter = reader(site.user(Drafter=differing).name)
    names = "id status rule template_id datastore_id container_id type name source uri cron expires_in_days user_id"
    sent = dict.fromkeys(names.split(), junk) | {"csrf": drafter.token()}
    ids = {"check": differing.check_id, "anomaly": differing.anomaly_id, "datastore": differing.id}
    for route in declared_routes():
        if "POST" in route.methods and not route.path.startswith("/sign-") and "dry-run" not in route.path:
            path = re.sub(r"\{(\w+)_id:int\}", lambda found: str(ids.get(found[1], 999_999)), route.path)
            assert drafter.http.post(path, data=sent).status_code < 500, path


def test_assets_are_sent_again_only_if_they_changed(site):
    first = site.http.get("/static/samewise.css")
    again = site.http.get("/static/samewise.css", headers={"If-None-Match": first.headers["ETag"]})
    assert (first.status_code, again.status_code) == (200, 304)
