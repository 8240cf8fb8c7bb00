import os
import subprocess
import sys
import tempfile

import pytest

from samewise.engine.scratch import Scratch


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_folder_of_a_killed_process_is_removed_by_the_next(tmp_path):
    killed = (
        "from samewise.engine.scratch import Scratch; import os; kept = Scratch(); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", killed], env=os.environ | {"TMPDIR": str(tmp_path)}, check=False)
    assert len(list(tmp_path.iterdir())) == 1
    Scratch().close()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_left_alone():
    first = Scratch()
    Scratch().close()
    assert first.path.is_dir()
    first.close()
