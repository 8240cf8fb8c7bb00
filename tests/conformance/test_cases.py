"""Every known hard case, on every pairing of sources, under each strategy."""

import pytest

import samewise
from tests.conformance import cases
from tests.conformance.backend import parameters


@pytest.mark.parametrize(("pairing", "strategy", "size"), parameters(lambda pairing: pairing.sizes))
def test_the_hard_cases_get_the_right_answers(backend, pairing, strategy, size):
    left, right = backend(pairing.left), backend(pairing.right)
    found, due = {}, {}
    for name in cases.CASES:
        ours, theirs = cases.datasets(name, size)
        if left.can_store(ours) and right.can_store(theirs):
            arguments = left.arguments() | right.arguments() | cases.arguments(name)
            due[name] = cases.expected(name) | {"rows": (len(ours.rows), len(theirs.rows))}
            try:
                with samewise.diff(
                    left.side(ours), right.side(theirs), strategy=strategy, **arguments
                ) as result:
                    found[name] = {key: getattr(result, key) for key in cases.expected(name)}
                    found[name]["rows"] = result.left.rows, result.right.rows
            except samewise.SamewiseError as error:
                found[name] = error
    assert {name: found[name] for name in due if found[name] != due[name]} == {}
    assert len(due) > len(cases.CASES) * 2 // 3
