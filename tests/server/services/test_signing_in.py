from datetime import timedelta

import jwt
import pytest
import sqlalchemy as sa

from samewise.server.refusals import InvalidError, TooManyError, UnauthenticatedError
from samewise.server.services import credentials, signing_in
from samewise.server.store.columns import now
from samewise.server.store.people import Credential, SignInAttempt, User
from tests.server.site import Api, unique

PASSWORD = "correct horse"


def user_of(server, secret):
    with credentials.by_session(server, secret) as caller:
        return caller.name


def test_the_first_admin_has_no_password_and_a_link_that_works_once(own_site):
    server = own_site(worker=False).server
    with pytest.raises(UnauthenticatedError):
        signing_in.with_password(server, "admin", "", "here")
    replaced, secret = (signing_in.first_link(server).path.split("/")[-1] for _ in range(2))
    session = signing_in.with_link(server, secret)
    assert (user_of(server, session.secret), session.has_password) == ("admin", False)
    for spent in (secret, replaced, session.secret):
        with pytest.raises(UnauthenticatedError):
            signing_in.with_link(server, spent)
    with credentials.by_session(server, session.secret) as caller:
        signing_in.set_password(caller, signing_in.NewPassword(password=PASSWORD), session.secret)
    assert signing_in.first_link(server) is None
    signing_in.sign_out(server, session.secret)
    with pytest.raises(UnauthenticatedError):
        user_of(server, session.secret)


def test_a_password_is_hashed_and_changing_it_needs_the_old_one_and_ends_other_sessions(site):
    server, name = site.server, unique("user")
    made = site.admin.post("/users", {"name": name, "password": PASSWORD})
    with server.session() as session:
        assert session.get(User, made["id"]).password_hash.startswith("$argon2id$")
    here, there = (signing_in.with_password(server, name, PASSWORD, name).secret for _ in range(2))
    Api(site.http, here).get("/users/me", expect=401)
    with credentials.by_session(server, here) as caller:
        with pytest.raises(InvalidError):
            signing_in.set_password(
                caller, signing_in.NewPassword(current="guess", password="battery staple")
            )
        signing_in.set_password(
            caller, signing_in.NewPassword(current=PASSWORD, password="battery staple"), here
        )
    assert user_of(server, here) == name
    with pytest.raises(UnauthenticatedError):
        user_of(server, there)


def test_guessing_is_stopped_for_a_while_without_locking_the_user_out_everywhere(site):
    server, name = site.server, unique("user")
    site.admin.post("/users", {"name": name, "password": PASSWORD})
    for _ in range(signing_in.TRIES):
        with pytest.raises(UnauthenticatedError):
            signing_in.with_password(server, name, "guess", "there")
    with pytest.raises(TooManyError):
        signing_in.with_password(server, name, PASSWORD, "there")
    signing_in.with_password(server, name, PASSWORD, "elsewhere")
    assert site.admin.get("/audit-log", user=name, action="user.wrong_password")["total"] == signing_in.TRIES
    with server.session.begin() as session:
        session.execute(sa.update(SignInAttempt).values(created=now() - signing_in.WINDOW))
    signing_in.with_password(server, name, PASSWORD, "there")


def test_a_token_ends_when_it_expires_is_revoked_or_its_user_is_disabled(site):
    user = site.user()
    expiring, revoked = (user.post("/tokens", {"expires_in_days": 2}) for _ in range(2))
    claims = jwt.decode(expiring["token"], options={"verify_signature": False})
    assert abs(claims["exp"] - (now() + timedelta(days=2)).timestamp()) < 600
    assert Api(site.http, expiring["token"]).get("/users/me")["name"] == user.name
    assert expiring["token"] not in str(user.get("/tokens"))
    with site.server.session.begin() as session:
        session.get(Credential, expiring["id"]).expires = now()
    user.delete(f"/tokens/{revoked['id']}")
    for token in (expiring["token"], revoked["token"], jwt.encode(claims | {"sub": "admin"}, None, "none")):
        Api(site.http, token).get("/users/me", expect=401)
    site.admin.put(f"/users/{user.id}", {"disabled": True})
    user.get("/users/me", expect=401)


def test_the_last_admin_cannot_be_removed(site):
    for method, body in [("PUT", {"role": "Member"}), ("PUT", {"disabled": True}), ("DELETE", None)]:
        site.admin.call(method, "/users/1", body, expect=409)
    assert site.admin.get("/users/me")["role"] == "Admin"


def test_the_highest_permission_counts_and_a_change_applies_at_once(site):
    store = site.files()
    user = site.user(Editor=store, Reporter=store)
    user.put(f"/datastores/{store.id}", user.get(f"/datastores/{store.id}") | {"description": "mine"})
    [editors] = [team for team in user.get("/users/me")["teams"] if team["permission"] == "Editor"]
    site.admin.delete(f"/teams/{editors['id']}")
    user.put(f"/datastores/{store.id}", {"description": "still mine"}, expect=403)
    assert site.admin.refusal("POST", "/users", {"name": unique("u"), "teams": ["Publik"]})[1].endswith(
        "'Public'?"
    )
