"""The web UI: pages rendered on the server, over the same services as the API."""

from samewise.server.web.app import pages

__all__ = ["pages"]
