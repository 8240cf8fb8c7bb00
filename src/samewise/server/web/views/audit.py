"""The audit log."""

from starlette.responses import Response

from samewise.server.services import audit
from samewise.server.web.routing import Routes
from samewise.server.web.visit import Visit

routes = Routes()


@routes.get("/settings/audit")
def index(visit: Visit) -> Response:
    return visit.show(
        "settings/audit.html", found=audit.search(visit.caller, visit.wanted(audit.AuditFilter))
    )
