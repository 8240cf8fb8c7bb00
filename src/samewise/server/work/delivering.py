"""Sending what is in the outbox, and trying again if it does not arrive."""

import json
import logging
import smtplib
import ssl
from datetime import timedelta
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any

import sqlalchemy as sa

from samewise.errors import SamewiseError, TransientError
from samewise.server import webhooks
from samewise.server.context import Server
from samewise.server.settings import Settings
from samewise.server.store.columns import now
from samewise.server.store.notifications import Delivery

MOST_ATTEMPTS = 8
_SENDING = timedelta(minutes=2)
"""After this long, an attempt that has not reported back counts as lost."""

log = logging.getLogger(__name__)


def deliver(server: Server, delivery_id: int) -> None:
    this_one = sa.update(Delivery).filter_by(id=delivery_id)
    with server.session.begin() as session:
        taking = this_one.where(Delivery.due <= now()).values(
            due=now() + _SENDING, attempts=Delivery.attempts + 1
        )
        if session.scalar(taking.returning(Delivery.id)) is None:
            return
        delivery = session.get_one(Delivery, delivery_id)
    outcome: dict[str, Any] = {"due": None, "error": None}
    try:
        _send(server, delivery)
        outcome["delivered"] = now()
    except SamewiseError as error:
        log.warning("Could not notify %r: %s", delivery.target.name, error)
        outcome["error"] = str(error)
        if isinstance(error, TransientError) and delivery.attempts < MOST_ATTEMPTS:
            pause = server.settings.notification_retry_seconds * 3 ** (delivery.attempts - 1)
            outcome["due"] = now() + timedelta(seconds=pause)
    with server.session.begin() as session:
        session.execute(this_one.values(outcome))
    if outcome["due"]:
        server.queue.deliveries.send(delivery_id, at=outcome["due"])


def _send(server: Server, delivery: Delivery) -> None:
    target, data = delivery.target, delivery.payload["data"]
    if target.type == "email":
        _send_mail(server.settings, _mail(server.settings, delivery))
        return
    secrets = server.vault.unseal(target.sealed)
    body = json.dumps(_for_slack(data) if target.type == "slack" else delivery.payload).encode()
    headers = webhooks.signature_headers(secrets["secret"], delivery.uid, body) if "secret" in secrets else {}
    webhooks.post(secrets["url"], body, headers, allow_private=server.settings.allow_private_webhooks)


def _lines(data: dict[str, Any]) -> str:
    return "\n".join(data[key] for key in ("title", "message", "url") if data[key])


def _for_slack(data: dict[str, Any]) -> dict[str, Any]:
    """Escaped, so that a table named `<!channel>` calls nobody."""
    return {
        "text": _lines(data).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "mrkdwn": False,
    }


def _mail(settings: Settings, delivery: Delivery) -> EmailMessage:
    data = delivery.payload["data"]
    mail = EmailMessage()
    mail["From"] = settings.smtp_from
    mail["To"] = delivery.target.destination
    # "=?" would start an encoded word, which could hold a line break.
    mail["Subject"] = "[Samewise] " + " ".join(data["title"].replace("=?", "= ?").split())
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = f"<{delivery.uid}@samewise>"
    mail.set_content(_lines(data), cte="quoted-printable")
    return mail


def _send_mail(settings: Settings, mail: EmailMessage) -> None:
    if not (host := settings.smtp_host):
        raise TransientError("This worker has no mail server. Set SAMEWISE_SMTP_HOST.")
    secure: dict[str, Any] = (
        {"context": ssl.create_default_context()} if settings.smtp_security == "tls" else {}
    )
    client = smtplib.SMTP_SSL if secure else smtplib.SMTP
    try:
        with client(
            host, settings.smtp_port, settings.smtp_from.rpartition("@")[2].strip(">"), timeout=10, **secure
        ) as smtp:
            if settings.smtp_security == "starttls":
                smtp.starttls(context=ssl.create_default_context())
            if settings.smtp_username and settings.smtp_password:
                smtp.login(settings.smtp_username, settings.smtp_password.get_secret_value())
            smtp.send_message(mail)
    except OSError as error:
        raise TransientError(f"The mail server {host} did not take the message: {error}") from None
