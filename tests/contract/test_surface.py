from tests.contract.surface import PINNED, surface


def test_nothing_public_has_gone_and_nothing_became_public_unnoticed():
    pinned, present = set(PINNED.read_text().splitlines()), surface()
    assert pinned - present == set(), "Released programs use these. Bring them back."
    assert present - pinned == set(), "If these are meant to be public, run: python -m tests.contract.surface"
