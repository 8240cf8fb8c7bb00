"""CSV as DuckDB exports it, with a mark for NULL so that the comparison is strict."""

import duckdb

from samewise import Reading
from tests.conformance.backend import Backend, Pairing
from tests.conformance.backends.embedded import Parquet


class Csv(Backend):
    def store(self, dataset):
        path = self.folder / f"{dataset.name}.csv"
        with duckdb.connect() as database:
            database.execute("SET TimeZone = 'UTC'")
            database.from_arrow(dataset.arrow()).write_csv(str(path), na_rep="\\N")
        return path

    def arguments(self):
        return {"reading": Reading(null_string="\\N", keep_empty_rows=True)}


PAIRINGS = [Pairing(Parquet, Csv, ("digest",), seeds=5, sizes=("alone",))]
