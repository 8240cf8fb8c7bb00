import pytest


def test_a_token_that_spark_quotes_is_not_shown():
    failures = pytest.importorskip("samewise.engine.spark.failures")
    error = failures.translated(ValueError("Parameter 'token=aHVzaA==' should be a pair."), "Spark")
    assert str(error) == "Spark failed: Parameter 'token=***' should be a pair."
