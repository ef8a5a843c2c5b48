"""What `explain` tells of an object that is ready, and yet not well."""

import pytest

from cluster.broken import deployment, job, manifest, shell
from harness import eventually
from harness.paths import PROVIDER


def notes(sandbox, *target):
    done = sandbox.run(PROVIDER, "explain", *target)
    return done.returncode == 0 and done.stdout.partition("note:  ")[2]


@pytest.mark.containers
def test_a_cron_job_whose_last_run_failed(sandbox, api):
    spec = job("report", {"command": shell("exit 3")}, backoffLimit=0)["spec"]
    api.apply(manifest("batch/v1", "CronJob", "report", spec={"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}}))
    assert notes(sandbox, "cronjob", "report") == ""
    sandbox.kubectl("create", "job", "run", "--from=cronjob/report")
    note = eventually(lambda: api.get("Job", "run")["status"].get("failed") and notes(sandbox, "cronjob", "report"))
    assert note.startswith("its last run has failed (BackoffLimitExceeded")
    assert "exits with code 3" in sandbox.run(PROVIDER, *note.split("For the cause: ")[1].split()).stdout


@pytest.mark.containers
def test_a_deployment_between_two_crashes(sandbox, api):
    once = shell("[ -e /kept/ran ] && exec sleep 600; touch /kept/ran; echo out of luck; exit 3")
    main = {"command": once, "volumeMounts": [{"name": "kept", "mountPath": "/kept"}], "readinessProbe": None}
    api.apply(deployment("web", main, volumes=[{"name": "kept", "emptyDir": {}}]))
    eventually(lambda: "lastState': {'terminated" in str(api.list("Pod")))
    note = eventually(lambda: notes(sandbox, "deploy", "web"))
    assert note.startswith('container "main" exited with code 3 ') and "(1 restart)" in note
    assert "out of luck" in sandbox.kubectl(*note.split("For its log: kubectl ")[1].split())


def test_a_claim_that_has_not_grown(sandbox, api):
    name = sandbox.namespace
    class_ = manifest("storage.k8s.io/v1", "StorageClass", name, provisioner="example.com/a", allowVolumeExpansion=True)
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": name}
    volume = shared | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": "a"}}
    for each in (class_, manifest("v1", "PersistentVolume", name, spec=volume)):
        api.apply(each)
        sandbox.callback(api.delete, each["kind"], name)

    def ask_for(size):
        spec = shared | {"resources": {"requests": {"storage": size}}}
        api.apply(manifest("v1", "PersistentVolumeClaim", "data", spec=spec))

    ask_for("1Gi")
    eventually(lambda: api.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound")
    assert notes(sandbox, "pvc/data") == ""
    ask_for("2Gi")
    assert notes(sandbox, "pvc/data").startswith('claim "data" has not grown from 1Gi to 2Gi: nothing has begun')
