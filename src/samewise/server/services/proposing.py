"""From a payload to a proposal, if the caller may write such a check."""

from typing import Any

from samewise.server.permissions import Permission
from samewise.server.refusals import ForbiddenError, InvalidError
from samewise.server.services import containers, users
from samewise.server.services.caller import Caller
from samewise.server.services.check_payloads import CheckEdit, NewCheck
from samewise.server.services.check_views import UID_KEY, ref_datastore_id
from samewise.server.services.editing import assign
from samewise.server.services.proposals import Proposal
from samewise.server.services.references import datastore_named, split_reference
from samewise.server.store.catalog import Container
from samewise.server.store.checks import Check, CheckStatus, Template

_PEOPLE = ("owner_id", "default_anomaly_assignee_id")
_AS_SENT = ("description", "filter", "coverage", "tags", "anomaly_message_field", *_PEOPLE)


def propose_new(caller: Caller, new: NewCheck, *, trial: bool = False) -> Proposal:
    """A `trial` is never stored, so a Drafter may try any status."""
    container = _container(caller, new)
    caller.require(Permission.DRAFTER, container.datastore_id)
    if not trial:
        _require_status(caller, container.datastore_id, new.status)
    template = caller.get(Template, new.template_id) if new.template_id else None
    if template and new.rule not in (None, template.rule):
        raise InvalidError("rule", f"The template's rule is {template.rule}. Leave the rule out.")
    if not (rule := template.rule if template else new.rule):
        raise InvalidError("rule", "Give a rule, or a template_id.")
    proposal = Proposal(None, rule, container, new.status, template, owner_id=caller.id)
    said = _said(caller, new, proposal)
    if template:
        caller.require_reference(ref_datastore_id(template))
        said = {key: value for key, value in said.items() if value not in (None, [], {})}
        said["properties"] = _without_name(template.properties) | said.get("properties", {})
        assign(
            proposal,
            {"description": template.description, "additional_metadata": template.additional_metadata},
        )
        assign(proposal, decided_by(caller, template, container))
    return _completed(caller, proposal, said)


def propose_edit(caller: Caller, check_id: int, edit: CheckEdit, *, trial: bool = False) -> Proposal:
    check = caller.find(Check, check_id, Permission.DRAFTER)
    if not trial:
        _require_status(caller, check.datastore_id, check.status, edit.status or check.status)
    caller.require_reference(ref_datastore_id(check))
    for key in ("rule", "container_id", "template_id"):
        if getattr(edit, key) not in (None, getattr(check, key)):
            raise InvalidError(key, f"A check's {key} never changes. Create another check.")
    proposal = Proposal.of(check)
    proposal.status = edit.status or check.status
    return _completed(caller, proposal, _said(caller, edit, proposal))


def decided_by(caller: Caller, template: Template, container: Container) -> dict[str, Any]:
    """What a check on the container takes from the template, and must keep if it is locked."""
    reference = template.reference
    if name := template.properties.get("ref_container_name"):
        reference = containers.named(caller, container.datastore, name, "properties.ref_container_name")
    return {
        "properties": _without_name(template.properties),
        "reference": reference,
        "filter": template.filter,
        "coverage": template.coverage,
        "tags": sorted(tag.name for tag in template.tags),
        "anomaly_message_field": template.anomaly_message_field,
    }


def _completed(caller: Caller, proposal: Proposal, said: dict[str, Any]) -> Proposal:
    if proposal.template and proposal.template.locked:
        decided = decided_by(caller, proposal.template, proposal.container)
        caller.require_reference(ref_datastore_id(proposal.template))
        for key, value in decided.items():
            # Clients send every key, so an empty one, or one sent back as it stands, is no choice.
            if said.get(key) not in (None, [], {}, value, getattr(proposal, key)):
                field = "properties" if key == "reference" else key
                raise InvalidError(
                    field, "The check's template is locked, and decides this. Edit the template."
                )
        said = said | decided
    assign(proposal, said)
    return proposal


def _said(caller: Caller, payload: CheckEdit, proposal: Proposal) -> dict[str, Any]:
    """What the payload sets, in the terms of a proposal."""
    said = payload.given(*_AS_SENT)
    if "tags" in said:
        said["tags"] = sorted(set(payload.tags))
    if payload.gives("fields"):
        said["fields"] = payload.fields or []
    if payload.gives("properties"):
        own = proposal.container.datastore
        said["properties"], said["reference"] = split_reference(caller, payload.properties, own)
    if payload.gives("additional_metadata"):
        said["additional_metadata"] = dict(payload.additional_metadata)
        said["uid"] = said["additional_metadata"].pop(UID_KEY, None) or proposal.uid
        if not isinstance(said["uid"], str) or len(said["uid"]) > 500 or not said["uid"].isprintable():
            raise InvalidError(f"additional_metadata.{UID_KEY}", "Give a line of up to 500 characters.")
    for key in _PEOPLE:
        if said.get(key):
            users.with_ids(caller, key, [said[key]])
    return said


def _container(caller: Caller, new: NewCheck) -> Container:
    if new.container_id:
        return caller.find(Container, new.container_id)
    if not (new.datastore and new.container):
        raise InvalidError("container_id", "Give a container_id, or the names `datastore` and `container`.")
    return containers.named(
        caller, datastore_named(caller, new.datastore, "datastore"), new.container, "container"
    )


def _require_status(caller: Caller, datastore_id: int, *statuses: CheckStatus) -> None:
    if any(status is not CheckStatus.DRAFT for status in statuses) and not caller.may(
        Permission.AUTHOR, datastore_id
    ):
        raise ForbiddenError("A Drafter may write only a check that is, and stays, a Draft. Ask an Author.")


def _without_name(properties: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in properties.items() if key != "ref_container_name"}
