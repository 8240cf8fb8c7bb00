"""The built package, away from the checkout, with only what the base install brings."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.needs import needs

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, uv = tmp_path_factory.mktemp("install"), Path(sys.executable).with_name("uv")
    needs(uv.exists(), "uv, which `make test` installs")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", home, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, home / "env"], check=True)
    pinned = ["--python", home / "env", "--constraint", ROOT / "requirements.lock"]
    subprocess.run([uv, "pip", "install", "--quiet", *pinned, *home.glob("*.whl")], check=True)
    return home


def samewise(home, *words):
    return subprocess.run(
        [home / "env/bin/samewise", *words], cwd=home, capture_output=True, text=True, check=False
    )


def test_the_wheel_holds_every_file_of_the_package(home):
    source = ROOT / "src"
    files = (
        path for path in source.glob("samewise/**/*") if path.is_file() and "__pycache__" not in path.parts
    )
    with zipfile.ZipFile(next(home.glob("*.whl"))) as wheel:
        assert {path.relative_to(source).as_posix() for path in files} <= set(wheel.namelist())


def test_the_base_install_runs_the_demo_and_writes_a_report(home):
    assert "Partition P3 has 900 records" in samewise(home, "demo", "--keep", "demo").stdout
    assert samewise(home, "scan", "demo/samewise.yaml", "--report", "report.html").returncode == 1
    assert "United States" in (home / "report.html").read_text(encoding="utf-8")
    assert "worker" in samewise(home, "--help").stdout


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("postgres", ["inspect", "postgresql://127.0.0.1:1/db#t"]),
        ("mysql", ["inspect", "mysql://127.0.0.1:1/db#t"]),
        ("sql", ["inspect", "mssql+pyodbc://127.0.0.1:1/db#t"]),
        ("lake", ["inspect", "table"]),
        ("spark", ["diff", "a.csv", "b.csv", "--engine", "spark"]),
        ("server", ["serve"]),
    ],
)
def test_a_missing_extra_exits_2_with_its_install_command(home, extra, words):
    (home / "table/_delta_log").mkdir(parents=True, exist_ok=True)
    done = samewise(home, *words)
    assert (done.returncode, f"pip install 'samewise[{extra}]'" in done.stderr) == (2, True), done.stderr
