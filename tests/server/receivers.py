"""A web server and a mail server on loopback, that keep what they are sent."""

import contextlib
import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.servers import free_port


@contextlib.contextmanager
def webhook_receiver():
    """It answers with each of `.statuses` in turn, and then with 200."""
    receiver = SimpleNamespace(requests=[], statuses=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
            self.send_header("Location", "/redirected")
            self.end_headers()
            request = SimpleNamespace(
                path=self.path, headers=dict(self.headers), body=body, json=json.loads(body)
            )
            receiver.requests.append(request)

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()


@contextlib.contextmanager
def mail_server():
    inbox = SimpleNamespace(port=free_port(), mails=[])

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            inbox.mails.append(SimpleNamespace(to=envelope.rcpt_tos, mail=mail))
            return "250 OK"

    controller = Controller(Handler(), "127.0.0.1", inbox.port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()
