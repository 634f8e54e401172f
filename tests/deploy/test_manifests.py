from pathlib import Path

import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
CLUSTER, JOB, POLICY = (
    yaml.safe_load((DEPLOY / f"{name}.yaml").read_text())
    for name in ("daskcluster", "daskjob", "networkpolicy")
)


def test_the_job_runs_the_same_pods_as_the_standing_cluster():
    for role in ("worker", "scheduler"):
        assert JOB["spec"]["cluster"]["spec"][role]["spec"] == CLUSTER["spec"][role]["spec"]


@pytest.mark.parametrize(
    ("resource", "cluster"), [(CLUSTER, CLUSTER["spec"]), (JOB, JOB["spec"]["cluster"]["spec"])]
)
def test_the_scheduler_is_reachable_only_from_inside(resource, cluster):
    service = cluster["scheduler"]["service"]
    assert service["type"] == "ClusterIP"
    assert service["selector"]["dask.org/cluster-name"] == resource["metadata"]["name"]
    assert resource["metadata"]["labels"] == POLICY["spec"]["podSelector"]["matchLabels"]
