"""The trainer's Jobs, under its own service account."""

import json

import pytest

from huntaway.errors import InvalidInput, Unavailable
from huntaway_trainer.deep.kubernetes_jobs import KubernetesJobs
from tests.support import free_port


@pytest.fixture
def mount(kube, tmp_path, monkeypatch):
    """Does for a namespace what the trainer's pod does. Returns the template's path."""

    def mounted(namespace="huntaway"):
        pod = kube.get(namespace, "deployments", "trainer")["spec"]["template"]["spec"]
        (name,) = (volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume)
        for key, text in kube.data(namespace, "configmaps", name).items():
            (tmp_path / key).write_text(text)
        monkeypatch.setenv("KUBECONFIG", str(kube.account(namespace, pod["serviceAccountName"])))
        monkeypatch.setenv("HUNTAWAY_NAMESPACE", namespace)
        return tmp_path / "job.yaml"

    return mounted


def pods_of(kube, training, namespace="huntaway"):
    return kube.get(namespace, "pods", labels=f"job-name=training-{training}")


def test_a_job_is_made_once_followed_cancelled_and_made_again(kube, mount):
    jobs = KubernetesJobs(mount())
    assert not jobs.running(1)
    jobs.stop(1)
    jobs.start(1)
    made = kube.get("huntaway", "jobs", "training-1")["metadata"]["uid"]
    jobs.start(1)
    assert kube.get("huntaway", "jobs", "training-1")["metadata"]["uid"] == made
    (pod,) = kube.until(lambda: pods_of(kube, 1))
    assert pod["spec"]["containers"][0]["args"] == ["job", "1"]
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/arch": "amd64"}
    assert "nvidia.com/gpu" not in pod["spec"]["containers"][0]["resources"]["limits"]
    assert jobs.running(1)

    jobs.stop(1)
    assert not jobs.running(1)
    jobs.start(1)
    assert jobs.running(1)
    jobs.stop(1)
    kube.until(lambda: not pods_of(kube, 1))


@pytest.mark.parametrize(("training", "phase"), [(2, "Succeeded"), (3, "Failed")])
def test_a_job_that_has_ended_is_not_running_and_can_be_started_again(kube, mount, training, phase):
    template = mount()
    template.write_text(template.read_text().replace("backoffLimit: 2", "backoffLimit: 0"))
    jobs = KubernetesJobs(template)
    jobs.start(training)
    kube.set_status(kube.until(lambda: pods_of(kube, training))[0], phase=phase)
    kube.until(lambda: not jobs.running(training))
    jobs.start(training)
    assert jobs.running(training)


def test_with_the_gpu_overlay_only_the_job_asks_for_a_gpu(kube, mount):
    kube.install("gpu-jobs", "overlays/gpu")
    KubernetesJobs(mount("gpu-jobs")).start(4)
    (pod,) = kube.until(lambda: pods_of(kube, 4, "gpu-jobs"))
    assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert "/huntaway-gpu:" in pod["spec"]["containers"][0]["image"]
    assert "nvidia.com/gpu" in [each["key"] for each in pod["spec"]["tolerations"]]
    assert "nvidia" not in json.dumps(kube.get("gpu-jobs", "deployments"))


@pytest.mark.parametrize(
    ("usual", "other", "reason"),
    [
        ("secretRef: {name: stores}", "secretRef: {name: authority}", "reads no Secret but stores"),
        (
            "value: json",
            "valueFrom: {secretKeyRef: {name: authority, key: key}}",
            "reads no Secret but stores",
        ),
        ("name: tmp, emptyDir: {}", "name: tmp, secret: {secretName: authority}", "mounts only emptyDir"),
        ("serviceAccountName: huntaway", "serviceAccountName: bootstrap", "runs as the service account"),
        ("component: training", "component: annotator", "labelled as training"),
    ],
)
def test_the_trainer_cannot_reach_further_through_a_job(kube, mount, usual, other, reason):
    template = mount()
    template.write_text(template.read_text().replace(usual, other))
    kube.until(lambda: "training-NUMBER" in cancel_bootstrap(kube).stderr)  # a policy takes a moment to hold
    with pytest.raises(Unavailable, match=reason):
        KubernetesJobs(template).start(5)


def cancel_bootstrap(kube):
    delete = ("delete", "job", "bootstrap", "-n", "huntaway", "--dry-run=server")
    return kube.kubectl(*delete, kubeconfig=kube.account("huntaway", "trainer"), check=False)


def test_an_api_that_cannot_be_used_is_explained(kube, mount, monkeypatch, tmp_path):
    jobs = KubernetesJobs(mount())
    monkeypatch.setenv("KUBECONFIG", str(kube.account("huntaway", "huntaway")))
    with pytest.raises(Unavailable, match=r"Cannot follow the Job training-6\. .* is forbidden"):
        jobs.running(6)

    (tmp_path / "away").write_text(kube.admin.read_text().replace(f":{kube.port}", f":{free_port()}"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "away"))
    with pytest.raises(Unavailable, match=r"Cannot start .* does not answer at https://127\.0\.0\.1"):
        jobs.start(6)

    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    with pytest.raises(Unavailable, match="run this in a pod, or set KUBECONFIG"):
        jobs.stop(6)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("kind: Pod", "does not describe a Job"),
        ("kind: [", "cannot be read"),
        ("kind: ${what}", "No such file"),
    ],
)
def test_a_broken_template_is_refused_at_once(tmp_path, monkeypatch, text, reason):
    monkeypatch.setenv("HUNTAWAY_NAMESPACE", "huntaway")
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InvalidInput, match=reason):
        KubernetesJobs(tmp_path / "job.yaml")
