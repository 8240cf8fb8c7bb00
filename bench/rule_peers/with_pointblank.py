"""The checks as one Pointblank validation. Prints the failing rows of each."""

import json
import sys
from datetime import date

import pointblank as pb
import polars as pl

location, checks = sys.argv[1], json.loads(sys.argv[2])
if "://" in location:
    plan = pb.Validate(data=f"{location}::lineitem")
else:  # On Polars it tests every number for NaN, which raises on a decimal.
    plan = pb.Validate(data=pl.read_parquet(location).cast({pl.Decimal: pl.Float64}))
for rule, column, given in checks:
    match rule:
        case "notNull":
            plan = plan.col_vals_not_null(column)
        case "minValue":
            plan = plan.col_vals_ge(column, given["value"])
        case "maxValue":
            plan = plan.col_vals_le(column, given["value"])
        case "between":
            plan = plan.col_vals_between(column, given["min"], given["max"])
        case "expectedValues":
            plan = plan.col_vals_in_set(column, given["list"])
        case "matchesPattern":
            plan = plan.col_vals_regex(column, given["pattern"])
        case "afterDateTime":
            plan = plan.col_vals_gt(column, date.fromisoformat(given["datetime"]))
        case "beforeDateTime":
            plan = plan.col_vals_lt(column, date.fromisoformat(given["datetime"]))
        case "greaterThanField":
            plan = plan.col_vals_gt(column, pb.col(given["field_name"]))
print(json.dumps(list(plan.interrogate(collect_tbl_checked=False, get_first_n=10).n_failed().values())))
