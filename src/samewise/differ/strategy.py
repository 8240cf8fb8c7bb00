"""Choosing, early and cheaply, between digesting the sides and streaming them to the judge."""

from collections.abc import Sequence
from dataclasses import dataclass

from samewise.connectors.hashing import Hasher, HashPlan
from samewise.differ.layout import Layout
from samewise.differ.options import Strategy
from samewise.differ.probe import share_differing
from samewise.differ.scope import Scope
from samewise.run import Run

_WORTH_PROBING = 500_000
_USUAL_BUCKETS = 1 << 16
MOST_BUCKETS = 1 << 20


@dataclass(frozen=True)
class Choice:
    reason: str
    hashers: Sequence[Hasher] = ()
    """One for each side, or none to stream."""
    modulus: int = 0


def choose(
    run: Run, scopes: Sequence[Scope], plans: Sequence[HashPlan], layout: Layout, asked: Strategy
) -> Choice:
    if asked == "stream":
        return Choice("streaming was asked for")
    hashers = _common_hashers(scopes, plans)
    if not hashers:
        return Choice("the sides have no hash in common for these fields")
    rows = max(scope.container.estimate_rows() or _WORTH_PROBING for scope in scopes)
    share = share_differing(run, scopes, layout) if rows > _WORTH_PROBING else 0.0
    wanted = max(min(rows * 16, _USUAL_BUCKETS), rows // 256, int(rows * share * 16), 1024)
    modulus = min(1 << (wanted - 1).bit_length(), MOST_BUCKETS)
    if asked == "auto" and share > 0.05:
        return Choice(f"about {share:.0%} of the first rows differ, so most buckets would")
    return Choice(f"both sides can hash as {hashers[0].scheme}", hashers, modulus)


def _common_hashers(scopes: Sequence[Scope], plans: Sequence[HashPlan]) -> list[Hasher]:
    left, right = (
        {
            hasher.scheme: hasher
            for hasher in scope.container.hashers()
            if all(hasher.accepts(operand, plan.timezone) for operand in plan.compared)
        }
        for scope, plan in zip(scopes, plans, strict=True)
    )
    return next(([left[scheme], right[scheme]] for scheme in left if scheme in right), [])
