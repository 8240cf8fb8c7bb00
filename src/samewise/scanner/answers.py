"""Answering the rules' questions. Those that can share a query come in a batch."""

import functools
from collections.abc import Sequence
from typing import Any

from samewise.connectors.base import Container
from samewise.differ.compare import compare, compare_sides
from samewise.differ.values import fetchable, python_value
from samewise.expressions import Expression, any_of
from samewise.fields import Field
from samewise.rules import questions as asked
from samewise.rules.questions import ROWS, Question, Records, Row, Totals
from samewise.scanner.offenders import lookup, repeats
from samewise.scanner.shelf import Shelf

MOST_SORTED = 50_000
"""Up to this many failing rows are all fetched and sorted, so that every scan shows the same ones."""
_MOST_MEASURES = 1_000  # PostgreSQL returns at most 1,664 columns.


def batch_key(question: Question[Any]) -> object:
    """Questions with the same key are answered together."""
    shares = isinstance(question, Totals) or (
        isinstance(question, Records) and question.matching <= MOST_SORTED
    )
    about = question.about
    return (type(question), about.role, about.datastore, about.name) if shares else id(question)


def answer(batch: Sequence[Any], shelf: Shelf) -> Sequence[Any]:
    """The answers to questions that have one `batch_key`."""
    question = batch[0]
    container = shelf.container(question.about)
    match question:
        case Totals():
            return _totals(container, batch)
        case Records():
            return _records(container, batch)
        case asked.Groups():
            return [container.aggregate(question.measures, question.by, question.where)]
        case asked.Repeats():
            return [repeats(container, question)]
        case asked.Lookup():
            return [lookup(container, shelf.container(question.reference), question)]
        case asked.Parts() if question.choosing and question.where:
            return [container.partitions_in_scope(question.where)]
        case asked.Parts():
            return [container.partitions(question.where)]
        case asked.LastWritten():
            return [container.last_modified()]
        case asked.Differences() if question.options.recheck:
            sides = shelf.release(question.about), shelf.release(question.reference)
            return [compare_sides(*sides, question.options, shelf.run).summary]
        case asked.Differences():
            return [
                compare(container, shelf.container(question.reference), question.options, shelf.run).summary
            ]
    raise TypeError(f"{type(question).__name__} is not a question that a scan can answer")


def _totals(container: Container, batch: Sequence[Totals]) -> list[Row]:
    """One query. A filter that all share narrows it; any other moves inside its own aggregates."""
    shared = batch[0].where if all(question.where == batch[0].where for question in batch) else None
    wanted = [[measure.over(None if shared else q.where) for measure in q.measures] for q in batch]
    # The count makes it one row, even if every other measure is a constant.
    measures = list(dict.fromkeys(measure for own in wanted for measure in own if measure != ROWS))
    found: dict[Expression, Any] = {}
    for start in range(0, len(measures) or 1, _MOST_MEASURES):
        some = [ROWS, *measures[start : start + _MOST_MEASURES]]
        found.update(zip(some, container.aggregate(some, (), shared)[0], strict=True))
    return [tuple(found[measure] for measure in own) for own in wanted]


def _records(container: Container, batch: Sequence[Records]) -> list[list[dict[str, Any]]]:
    """One fetch of the rows that any of them wants, which DuckDB then shares out."""
    run, fields = container.run, container.fields
    most = sum(
        question.matching if question.matching <= MOST_SORTED else question.limit for question in batch
    )
    rows = container.select(fields, any_of(question.where for question in batch), most)
    engine = run.engine.embedded
    table = engine.keep(rows) if run.engine is engine else engine.load(run.engine.stream(rows))

    @functools.cache
    def column(field: Field) -> str:
        return f"c{fields.index(field)}"

    values = ", ".join(fetchable(engine.sql, column(field), field.type) for field in fields)
    order = ", ".join(map(column, dict.fromkeys([*map(container.field, container.primary_key), *fields])))
    answers = []
    for question in batch:
        where = (
            question.where.sql("duckdb", fields, container.name, column, run.now)
            if question.where
            else "true"
        )
        found = engine.fetch(
            f"SELECT {values} FROM {table} WHERE {where} ORDER BY {order} LIMIT {question.limit}"
        )
        answers.append(
            [
                {f.name: python_value(value, f.type) for f, value in zip(fields, row, strict=True)}
                for row in found
            ]
        )
    engine.drop(table)
    return answers
