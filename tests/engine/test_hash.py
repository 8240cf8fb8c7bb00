"""Inputs on which DuckDB's own hash collides. If one stops colliding, its workaround may be able to go."""

import pytest

from samewise.fields import FieldType, Kind

_LAST_BYTES = (
    "SELECT 'xxxxxxx' || chr(a::INT) || 'xxxxxxx' || chr(b::INT) || 'tail' AS v "
    "FROM range(48, 122) AS x(a), range(48, 122) AS y(b)"
)
_FLAWS = {
    "text": (_LAST_BYTES, FieldType(Kind.TEXT)),
    "bytes": (f"SELECT encode(v) AS v FROM ({_LAST_BYTES})", FieldType(Kind.BINARY)),
    "wide decimals": ("SELECT unnest([0, -0.01]::DECIMAL(38,2)[]) AS v", FieldType(Kind.DECIMAL, 38, 2)),
}


@pytest.mark.parametrize(("values", "field_type"), _FLAWS.values(), ids=_FLAWS)
def test_our_hash_tells_apart_what_duckdbs_confuses(run, values, field_type):
    ours = run.engine.sql.hash([("v", field_type)])
    ((rows, theirs, kept),) = run.engine.fetch(
        f"SELECT count(*), count(DISTINCT hash(v)), count(DISTINCT {ours}) FROM ({values})"
    )
    assert theirs < rows
    assert kept == rows


@pytest.mark.parametrize("place", range(8))
def test_no_place_in_a_word_is_weak(run, place):
    word = f"'{'x' * place}' || chr({{}}::INT) || '{'x' * (7 - place)}'"
    text = " || ".join(word.format(name) for name in "abc")
    ours = run.engine.sql.hash([(f"({text})", FieldType(Kind.TEXT))])
    letters = ", ".join(f"range(64, 112) AS {name}_({name})" for name in "abc")
    assert run.engine.value(f"SELECT count(DISTINCT {ours}) FROM {letters}") == 48**3


def test_the_place_of_a_value_and_of_a_null_matters(run):
    ours = run.engine.sql.hash([(name, FieldType(Kind.INTEGER)) for name in "abc"])
    values = ", ".join(f"unnest([NULL, 0, 1, -1, 4294967296]::BIGINT[]) AS {name}_({name})" for name in "abc")
    assert run.engine.value(f"SELECT count(DISTINCT {ours}) FROM {values}") == 5**3
