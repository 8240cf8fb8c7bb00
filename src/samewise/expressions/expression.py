"""An expression, and the ways to make one."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from sqlglot import exp

from samewise.expressions import vocabulary
from samewise.expressions.constants import constant_node, evaluate
from samewise.expressions.dialects import Untranslatable, dialect_named
from samewise.expressions.parsing import read_guarded, read_trusted, refuse
from samewise.expressions.reference import reference_sql
from samewise.expressions.translation import Translation
from samewise.fields import Field, Kind, find_field


@dataclass(frozen=True)
class Expression:
    """One SQL expression over the fields of a container. Two with the same text are equal."""

    text: str
    """As it was written."""
    tree: exp.Expr = field(compare=False, repr=False)
    is_filter: bool = False

    @property
    def names(self) -> list[str]:
        """The fields that it reads, as it spells them."""
        return list(dict.fromkeys(column.name for column in self.tree.find_all(exp.Column, bfs=False)))

    @property
    def conjuncts(self) -> list["Expression"]:
        """The filters that it joins with AND, or itself alone."""
        tree = self.tree.unnest()
        if not isinstance(tree, exp.And):
            return [self]
        parts = (replace(_written(part.copy()), is_filter=True) for part in tree.flatten())
        return [conjunct for part in parts for conjunct in part.conjuncts]

    @property
    def is_always_true(self) -> bool:
        """Whether it is `1=1` or the like."""
        try:
            return (
                not self.names and evaluate(reference_sql(self.tree, str)) is True and not self._reads_clock()
            )
        except Untranslatable:
            return False

    def _reads_clock(self) -> bool:
        return any(vocabulary.is_clock(node) for node in self.tree.walk())

    def over(self, where: "Expression | None") -> "Expression":
        """This aggregate, of only the rows that pass a filter."""
        if where is None:
            return self
        root = exp.Paren(this=self.tree.copy())
        for call in [node for node in root.walk() if vocabulary.called(node) in vocabulary.AGGREGATES]:
            condition = _node(where)
            if isinstance(call.parent, exp.Filter):
                clause = call.parent.expression
                clause.set("this", exp.And(this=condition, expression=exp.Paren(this=clause.this)))
            else:
                filtered = call.replace(exp.Filter(expression=exp.Where(this=condition)))
                filtered.set("this", call)
        return _written(root.this.pop())

    def fields(self, fields: Sequence[Field], place: str) -> list[Field]:
        """The fields that it reads, each once. One that `place` lacks is an error."""
        return list(dict.fromkeys(find_field(fields, name, place) for name in self.names))

    def sql(
        self, dialect: str, fields: Sequence[Field], place: str, column: Callable[[Field], str], now: datetime
    ) -> str:
        """The expression in a dialect, for a session whose time zone is UTC.

        For `duckdb` and `spark`, `column` gives a field as `Kind` says the engines hold it. For a database
        it gives the column in its own type, and text in a collation of code points that does not pad.
        Raises Untranslatable, as `column` may, where the answer could differ from DuckDB's.
        """
        tree = self._bound(fields, place, now)
        if dialect == "duckdb":
            return reference_sql(tree, column)
        return Translation(dialect_named(dialect), column).of(tree, is_filter=self.is_filter)

    def _bound(self, fields: Sequence[Field], place: str, now: datetime) -> exp.Expr:
        """A copy in which each column knows its field, and the clock has stopped."""
        now = now.astimezone(UTC).replace(tzinfo=None)
        root = exp.Paren(this=self.tree.copy())
        for node in list(root.walk()):
            if isinstance(node, exp.Column):
                node.meta["field"] = find_field(fields, node.name, place)
            elif vocabulary.is_clock(node):
                is_day = isinstance(node, exp.CurrentDate) or vocabulary.called(node) in (
                    "today",
                    "current_date",
                )
                node.replace(constant_node(now.date() if is_day else now))
        tree: exp.Expr = root.unnest()
        if self.is_filter and isinstance(tree, exp.Column):
            alone = tree.meta["field"]
            if alone.type.kind not in (Kind.BOOLEAN, Kind.UNTYPED):
                refuse(
                    self.text,
                    f"{alone.name} is {alone.declared}, not true or false. Compare it with a value.",
                )
        return root


def parse_filter(text: str) -> Expression:
    """One boolean expression over a row.

    >>> parse_filter('`unit price` > 0 AND "Region" IS NOT NULL').names
    ['unit price', 'Region']
    """
    tree = read_guarded(text, aggregate=False)
    if isinstance(tree.unnest(), (exp.Literal, exp.DPipe, exp.Interval, *vocabulary.ARITHMETIC)):
        refuse(text, "it must be true or false for a row, such as amount > 0.")
    return Expression(text, tree, is_filter=True)


def parse_expression(text: str, aggregate: bool = False) -> Expression:
    """A value of a row or, with `aggregate`, of all rows."""
    return Expression(text, read_guarded(text, aggregate=aggregate))


def all_of(expressions: Iterable[Expression | None]) -> Expression | None:
    """The filter that passes the rows that all of these pass. None, here too, passes every row."""
    return _joined(exp.And, [part for part in expressions if part is not None])


def any_of(expressions: Iterable[Expression | None]) -> Expression | None:
    """The filter that passes the rows that any of these passes."""
    parts = list(expressions)
    return None if None in parts else _joined(exp.Or, [part for part in parts if part is not None])


def _joined(connector: type[exp.And | exp.Or], parts: list[Expression]) -> Expression | None:
    if len(parts) < 2:
        return replace(parts[0], is_filter=True) if parts else None
    tree: exp.Expr = exp.Paren(this=parts[0].tree.copy())
    for part in parts[1:]:
        tree = connector(this=tree, expression=exp.Paren(this=part.tree.copy()))
    return Expression(
        f" {connector.key.upper()} ".join(f"({part.text})" for part in parts), tree, is_filter=True
    )


def compose(template: str, /, **parts: object) -> Expression:
    """Fill each `$name` of a template with an Expression, a Field, a plain value, or a list of those.

    The template is code, so it is not held to the allow-list. Whatever a user wrote goes in `parts`.

    >>> compose("$total IN ($allowed)", total=parse_expression("a + b"), allowed=[1, "it's"]).text
    "(a + b) IN (1, 'it''s')"
    """
    root = exp.Paren(this=_template(template).copy())
    for placeholder in list(root.find_all(exp.Placeholder)):
        part = parts[placeholder.name]
        placeholder.replace([_node(item) for item in part] if isinstance(part, list | tuple) else _node(part))
    return _written(root.this.pop())


def _written(tree: exp.Expr) -> Expression:
    return Expression(tree.sql("duckdb", comments=False, normalize_functions=False), tree)


_template = functools.lru_cache(maxsize=512)(read_trusted)


def _node(part: object) -> exp.Expr:
    if isinstance(part, Expression):
        tree = part.tree.copy()
        return tree if isinstance(tree, exp.Column | exp.Paren) else exp.Paren(this=tree)
    if isinstance(part, Field):
        return exp.column(part.name, quoted=True)
    return constant_node(part)
