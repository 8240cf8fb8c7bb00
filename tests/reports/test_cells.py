import pytest

from samewise.reports.cells import show


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (None, ""),
        (None, "NULL"),
        ("", "''"),
        ("a", "a "),
        ("a b", "a\u00a0b"),
        ("a b", "a  b"),
        ("ab", "a\u200bb"),
        ("\u00e9", "e\u0301"),
        ("cat", "c\u0430t"),
        ("x" * 500 + "a", "x" * 500 + "b"),
    ],
)
def test_values_that_differ_look_different(left, right):
    shown = show(left, right), show(right, left)
    assert shown[0] != shown[1]
    assert all(0 < len(text) < 70 and set(text) <= {*map(chr, range(32, 127)), "·", "…"} for text in shown)


def test_text_cannot_command_the_terminal():
    assert show("\x1b[2Jhello") == r"\u001b[2Jhello"
