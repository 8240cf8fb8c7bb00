"""An expression as DuckDB runs it, which is what it means everywhere."""

from collections.abc import Callable

from sqlglot import exp

from samewise.expressions.vocabulary import ARITHMETIC, COMPARISONS, called, words
from samewise.fields import MAX_DIGITS, MOMENTS, NUMBERS, Field, Kind

_ORDERINGS = (*COMPARISONS, exp.Between, exp.In)
_OPERATORS = (
    *_ORDERINGS,
    *ARITHMETIC,
    exp.Not,
    exp.Is,
    exp.DPipe,
    exp.Like,
    exp.ILike,
    exp.Escape,
    exp.AtTimeZone,
)
_OF_TEXT = words(
    "concat concat_ws contains ends_with instr left length lower ltrim md5 regexp_extract regexp_full_match "
    "regexp_matches regexp_replace replace reverse right rtrim split_part starts_with strlen strpos substr "
    "translate upper"
)
_TEXT_NODES = (exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpFullMatch, exp.DPipe, exp.Substring, exp.Trim)
_WIDE = f"DECIMAL({MAX_DIGITS}, 12)"
"""For arithmetic on numbers of no declared width."""


def reference_sql(tree: exp.Expr, column: Callable[[Field], str]) -> str:
    """DuckDB's SQL for a tree whose columns know their fields."""
    root = exp.Paren(this=tree.unnest().copy())
    for node in reversed(list(root.walk())):  # Children first.
        if isinstance(node, _ORDERINGS):
            _compare_spelled_numbers(node, column)
        elif called(node) == "count_if":  # DuckDB's is NULL, not 0, when there are no rows.
            node.set("this", "count")
            node.set("expressions", [exp.Case(ifs=[exp.If(this=_first(node), true=exp.Literal.number(1))])])
    for node in list(root.walk()):
        if isinstance(node, exp.Column):
            node.replace(exp.Var(this=_typed(node, column)))
        elif isinstance(node, _OPERATORS) and not isinstance(node.parent, exp.Paren | exp.Escape):
            # The tree, not DuckDB's order of operators, decides: other dialects are written from it.
            brackets = node.replace(exp.Paren())
            brackets.set("this", node)
    return _sql(root)


def _sql(node: exp.Expr) -> str:
    return node.sql("duckdb", comments=False, copy=False)


def _first(call: exp.Expr) -> exp.Expr:
    return call.expressions[0] if call.expressions else exp.Null()


def _field(node: exp.Expr) -> Field | None:
    node = node.unnest()
    return node.meta["field"] if isinstance(node, exp.Column) else None


def _user(node: exp.Expr) -> exp.Expr | None:
    """The node that takes this one as an operand."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def _typed(node: exp.Column, column: Callable[[Field], str]) -> str:
    """A field in its own type, even if it is held as text. Text that does not parse is then an error."""
    field: Field = node.meta["field"]
    held, kind, user = f"({column(field)})", field.type.kind, _user(node)
    as_written = (
        isinstance(user, _TEXT_NODES)
        or called(user) in _OF_TEXT
        or (isinstance(user, exp.Is) and isinstance(user.expression, exp.Null))
        or (isinstance(user, exp.Cast) and user.to.is_type(*exp.DataType.TEXT_TYPES))
        or called(user) == "count"
    )
    if kind is Kind.UNTYPED and (isinstance(user, ARITHMETIC) or called(user) in ("sum", "avg", "abs")):
        return f"CAST({held} AS {_WIDE})"
    if not field.type.spelled or as_written:
        return held
    if kind in NUMBERS and called(user) in ("isnan", "isinf", "isfinite"):
        return f"CAST({held} AS DOUBLE)"
    if kind in NUMBERS and isinstance(user, exp.Distinct) and called(user.parent) == "count":
        return _sort_key(held)
    if kind in MOMENTS:
        moment = f"CASE WHEN {held} LIKE '0000-00-00%' THEN '-infinity' ELSE {held} END"
        return f"CAST({moment} AS {'DATE' if kind is Kind.DATE else 'TIMESTAMPTZ'})"
    target = {
        Kind.BOOLEAN: "BOOLEAN",
        Kind.FLOAT: "DOUBLE",
        Kind.INTEGER: "HUGEINT",
        Kind.DECIMAL: _WIDE,
    }.get(kind)
    return f"CAST({held} AS {target})" if target else held


def _compare_spelled_numbers(node: exp.Expr, column: Callable[[Field], str]) -> None:
    """No one type holds every number that text can spell, so compare magnitudes first and digits second."""
    operands = list(node.iter_expressions())
    fields = [_field(operand) for operand in operands]
    spelled = any(
        field and field.type.spelled and field.type.kind in (Kind.INTEGER, Kind.DECIMAL) for field in fields
    )
    untyped = any(field and field.type.kind is Kind.UNTYPED for field in fields)
    numeric = any(operand.unnest().is_number for operand in operands) or any(
        field and field.type.kind in NUMBERS for field in fields
    )
    if not (spelled or (untyped and numeric)):
        return
    for operand, field in zip(operands, fields, strict=True):
        value = column(field) if field else reference_sql(operand, column)
        operand.replace(exp.Var(this=_sort_key(value)))


def _sort_key(number: str) -> str:
    text = f"CAST({number} AS VARCHAR)"
    scales = (0, 18, MAX_DIGITS - 1)
    digits = ", ".join(f"coalesce(TRY_CAST({text} AS DECIMAL({MAX_DIGITS}, {scale})), 0)" for scale in scales)
    return f"(CASE WHEN {text} IS NOT NULL THEN ({text}::DOUBLE, {digits}) END)"
