"""The checks as one suite of Great Expectations. Prints the failing rows of each."""

import json
import sys
from datetime import date

import great_expectations as gx
import great_expectations.expectations as gxe

location, checks = sys.argv[1], json.loads(sys.argv[2])
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
if "://" in location:
    source = context.data_sources.add_postgres(
        "tpch", connection_string=location.replace("://", "+psycopg2://")
    )
    batch = (
        source.add_table_asset("lineitem", table_name="lineitem")
        .add_batch_definition_whole_table("all")
        .get_batch()
    )
else:
    batch = context.data_sources.pandas_default.read_parquet(location)


def expectation(rule: str, column: str, given: dict) -> gxe.Expectation:
    match rule:
        case "notNull":
            return gxe.ExpectColumnValuesToNotBeNull(column=column)
        case "expectedValues":
            return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=given["list"])
        case "matchesPattern":
            return gxe.ExpectColumnValuesToMatchRegex(column=column, regex=given["pattern"])
        case "greaterThanField":
            return gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A=column, column_B=given["field_name"])
    day = given.get("datetime") and date.fromisoformat(given["datetime"])
    bounds = {
        "minValue": {"min_value": given.get("value")},
        "maxValue": {"max_value": given.get("value")},
        "between": {"min_value": given.get("min"), "max_value": given.get("max")},
        "afterDateTime": {"min_value": day, "strict_min": True},
        "beforeDateTime": {"max_value": day, "strict_max": True},
    }
    return gxe.ExpectColumnValuesToBeBetween(column=column, **bounds[rule])


suite = gx.ExpectationSuite("lineitem")
for at, check in enumerate(checks):
    expected = expectation(*check)
    expected.meta = {"at": at}
    suite.add_expectation(expected)
results = batch.validate(suite, result_format="BASIC").results
counts = {
    each.expectation_config.meta["at"]: each.result.get("unexpected_count", each.exception_info)
    for each in results
}
print(json.dumps([counts[at] for at in range(len(checks))], default=str))
