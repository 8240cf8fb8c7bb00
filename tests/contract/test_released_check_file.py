import shutil
from pathlib import Path

import samewise
from samewise.api.demo import write_demo


def test_a_check_file_of_the_first_release_still_means_the_same(tmp_path):
    shutil.copy(Path(__file__).with_name("released") / "0.1/samewise.yaml", write_demo(tmp_path))
    checks = samewise.scan(tmp_path / "samewise.yaml").to_dict()["checks"]
    assert [(check["rule"], check["status"], len(check["anomalies"])) for check in checks] == [
        ("isReplicaOf", "failed", 1),
        ("dataDiff", "passed", 0),
        ("minPartitionSize", "failed", 2),
        ("between", "passed", 0),
        ("notNull", "skipped", 0),
    ]
