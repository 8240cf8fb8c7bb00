import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import samewise
from samewise.engine import start_engine
from samewise.engine.exact import FUNCTIONS
from samewise.errors import CancelledError, InputError, SourceError
from tests.servers import free_port

pytestmark = pytest.mark.xdist_group("spark")

LEFT = pa.table(
    {
        "id": [1, 2**60],
        "it's `${x}`": [' a,"b"\n', ""],
        "size": [float("nan"), 0.1],
        "seen": pa.array([1, 2], pa.timestamp("ns")),
        "paid": [datetime(2026, 1, 1, tzinfo=UTC), None],
    }
)


def test_the_rows_are_written_as_the_embedded_engine_writes_them(spark, tmp_path, monkeypatch):
    def written(result, name):
        result.write_rows(tmp_path / name)
        return sorted((tmp_path / name).read_text().splitlines())

    with (
        samewise.diff(LEFT, LEFT[:0], key="id") as due,
        samewise.diff(LEFT, LEFT[:0], key="id", engine="spark") as found,
    ):
        assert found.rows().cast(due.rows().schema).drop_columns("left_size") == due.rows().drop_columns(
            "left_size"
        )
        found.write_rows(f"file://{tmp_path}/parts.parquet")
        assert sorted(pq.read_table(tmp_path / "parts.parquet")["id"].to_pylist()) == [1, 2**60]
        with pytest.raises(InputError, match="already exists"):
            found.write_rows(f"file://{tmp_path}/parts.parquet")
        for name in ("rows.csv", "rows.jsonl"):
            assert written(found, name) == written(due, name)
        monkeypatch.setattr("samewise.engine.spark.writing._is_shared", lambda *_: False)  # A remote cluster.
        for name in ("rows.csv", "rows.jsonl"):
            assert written(found, name) == written(due, name)
    assert {path.name for path in tmp_path.iterdir()} == {"rows.csv", "rows.jsonl", "parts.parquet"}


def test_a_stream_comes_in_order_and_in_pieces(spark_run, monkeypatch):
    monkeypatch.setattr("samewise.engine.spark.engine._STREAMED_CELLS", 80)
    batches = list(spark_run.engine.stream("SELECT id FROM range(0, 100, 1, 2) ORDER BY id DESC"))
    assert pa.Table.from_batches(batches)["id"].to_pylist() == list(range(99, -1, -1))
    assert max(map(len, batches)) <= 40
    assert spark_run.engine.stream("SELECT id FROM range(0)").read_all().column_names == ["id"]


def test_an_overflow_is_an_error_of_one_line_whatever_the_users_session_allows(spark_run):
    with pytest.raises(SourceError, match=r"^Spark failed: \[ARITHMETIC_OVERFLOW\] [^\n]*$"):
        spark_run.engine.fetch("SELECT id + 9223372036854775807 FROM range(2)")


@pytest.mark.parametrize("remote", [False, True], ids=["classic", "connect"])
def test_an_interrupt_ends_a_running_query(spark, spark_connect_url, remote):
    engine = start_engine("spark", spark_master=spark_connect_url if remote else None)
    tracker = spark.sparkContext.statusTracker()
    before = set(tracker.getActiveJobsIds())
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(engine.keep, "SELECT max(xxhash64(id)) FROM range(0, 20000000000, 1, 1)")
        while set(tracker.getActiveJobsIds()) <= before and not query.done():
            time.sleep(0.1)
        engine.interrupt()
        with pytest.raises(CancelledError, match="Stopped") as raised:
            query.result()
    assert raised.value.__context__ is not None  # Spark ended it, and not the check before the next query.
    engine.close()


def test_a_second_master_is_refused(spark):
    with pytest.raises(InputError, match="already runs a Spark session"):
        start_engine("spark", spark_master="local[7]")


def test_a_connect_server_that_is_down_is_named_without_the_urls_parameters(spark):
    url = f"sc://127.0.0.1:{free_port()}"
    with pytest.raises(SourceError, match=f"Spark at {url} failed.*listens there") as raised:
        start_engine("spark", spark_master=f"{url}/;x-key=hush")
    assert "hush" not in str(raised.value)


def test_a_branch_frees_its_tables_and_is_stopped_alone(spark, spark_run):
    held = set(spark.sparkContext._jsc.getPersistentRDDs())
    with spark_run.engine.branch() as branch:
        branch.keep("SELECT 1")
        branch.interrupt()
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= held
    assert spark_run.engine.value("SELECT 2") == 2


def test_the_functions_run_on_an_executor_that_has_no_copy_of_samewise(spark_run):
    from pyspark import cloudpickle

    pickled = cloudpickle.dumps(FUNCTIONS["samewise_json"].compute)
    worker = "import pickle, sys; sys.modules['samewise'] = None; print(pickle.load(sys.stdin.buffer)('{\"a\": 1.0}'))"
    done = subprocess.run([sys.executable, "-c", worker], input=pickled, capture_output=True, check=True)
    assert done.stdout.strip() == b'{"a":1}'
