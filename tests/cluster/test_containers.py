"""Each container's command, with its environment from the manifests, as a local process."""

import contextlib
import json
import re
import shutil
import ssl
import subprocess
from types import SimpleNamespace

import httpx
import numpy as np
import psycopg
import pytest
import yaml

from huntaway import images
from huntaway.client import Client
from huntaway.environment import Environment
from huntaway.rpc.server_address import Server
from huntaway.store.files.blobs import digest_of
from huntaway.store.files.s3 import S3Blobs
from huntaway_edge.sources.simulated import KINDS, draw_part
from huntaway_trainer.networks import backbones
from tests.cluster.local_node import LocalNode
from tests.running import SMALL_BACKBONE
from tests.servers import Postgres
from tests.support import ROOT, program

NAMESPACE = "loop"
REPLICAS = {"annotator": 2, "selector": 2, "embedder": 2, "trainer": 1, "edge": 1}


@pytest.fixture(scope="module")
def fleet(kube, tmp_path_factory):
    """The install, opened to the outside and with an edge that watches a folder."""
    folder = tmp_path_factory.mktemp("fleet")
    (prepared,) = backbones.prepare([SMALL_BACKBONE])
    shutil.copytree(prepared.path.parent, folder / "image" / "backbones" / prepared.path.parent.name)
    weights = backbones.weights_of(SMALL_BACKBONE).parents[1]
    shutil.copytree(weights, folder / "image" / "hub" / "hub" / weights.name)
    next((folder / "image" / "hub").rglob("blobs/*")).chmod(0o444)
    argument = {
        "op": "add",
        "path": "/spec/template/spec/containers/0/args/-",
        "value": f"--backbone={SMALL_BACKBONE}",
    }
    kube.install(
        NAMESPACE,
        *("base", "components/exposed", "components/edges", "images"),
        # The Service's own name stands for the load balancer's.
        secretGenerator=[{"name": "certificate", "behavior": "merge", "literals": ["host=public"]}],
        patches=[{"target": {"kind": "Deployment", "name": "trainer"}, "patch": yaml.safe_dump([argument])}],
    )
    camera = folder / "camera"
    camera.mkdir()
    (folder / "barn.toml").write_text(f"[[sources]]\ninput = '{camera}'\n")
    kube.kubectl(
        "create", "secret", "generic", "cameras", "-n", NAMESPACE, f"--from-file={folder / 'barn.toml'}"
    )

    with LocalNode(kube, NAMESPACE, folder, folder / "image") as node:
        assert node.pods("bootstrap")[0].start().wait() == 0
        (seaweed,) = node.pods("seaweedfs")
        database = node.enter_context(postgres_of(node))
        node.until(seaweed.start().passes_its_probes)
        write_at_once(seaweed)
        kube.schedule(node.pods("edge")[0].manifest, "barn")
        pods = {name: [pod.start() for pod in node.pods(name, count)] for name, count in REPLICAS.items()}
        every = [pod for replicas in pods.values() for pod in replicas]
        for pod in every:
            node.until(pod.passes_its_probes)
        yield SimpleNamespace(
            node=node, camera=camera, database=database, seaweed=seaweed, every=every, **pods
        )


def write_at_once(seaweed):
    """As a restore does."""
    url = f"http://127.0.0.1:{seaweed.port('s3')}/huntaway/early"
    files = {digest_of(data): data for data in (b"%d" % number for number in range(200))}
    S3Blobs(url, Environment.read(seaweed.variables())).put_all(files)


@contextlib.contextmanager
def postgres_of(node):
    """Does what the official image's entry point does with the pod's variables."""
    (pod,) = node.pods("postgres")
    given, server = pod.variables(), Postgres()
    server.password, server.port = given["POSTGRES_PASSWORD"], node.port(pod.name, 5432)
    (server.folder / "password").write_text(server.password)
    with server:
        url = f"postgresql://{given['POSTGRES_USER']}:{server.password}@127.0.0.1:{server.port}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {given['POSTGRES_DB']}")
        with psycopg.connect(f"{url}/{given['POSTGRES_DB']}", autocommit=True) as connection:
            yield connection


@pytest.fixture(scope="module")
def admin(fleet):
    """As docs/kubernetes.md makes the first one."""
    made = fleet.annotator[1].exec("huntaway", "token", "create", "ada", "--role", "admin")
    assert made.returncode == 0, made.stderr
    join, link = made.stdout.decode().splitlines()
    server = Server.from_join_string(join)
    with Client(server.annotator, server.token, authority=server.authority) as client:
        yield SimpleNamespace(client=client, server=server, link=link)


@pytest.fixture(scope="module")
def taught(fleet, admin):
    """Goes once round the loop. Gives the truth, and what the edge said of pictures that came afterwards."""
    node, client, (edge,) = fleet.node, admin.client, fleet.edge
    rng, truth = np.random.default_rng(0), {}

    def show(count):
        staged = fleet.camera.with_name("staged")
        staged.mkdir()
        for number in range(len(truth), len(truth) + count):
            kind = truth[f"{number}.jpg"] = KINDS[number % len(KINDS)]
            (staged / f"{number}.jpg").write_bytes(images.encode_jpeg(draw_part(kind, rng)))
        staged.rename(fleet.camera / str(len(truth)))
        node.until(lambda: edge.output.read_text().count("\n") == len(truth))
        return [json.loads(line) for line in edge.output.read_text().splitlines()[-count:]]

    show(60)
    node.until(lambda: client.status().samples >= 50)
    while client.status().labels < 40:
        batch = node.until(lambda: (offered := client.get_batch()).tiles and offered)
        client.submit({tile.sample_id: truth[name_of(tile.origin.path)] for tile in batch.tiles}, batch)

    def edge_has_learnt():
        learnt = any(each.release.labels >= 25 for each in client.releases.history().records)
        status = client.status()
        in_use = [source.release for each in status.edges for source in each.sources]
        return learnt and in_use == [status.release]

    node.until(edge_has_learnt)
    return truth, show(20)


def name_of(path):
    return path.rpartition("/")[2]


def test_corrections_teach_the_edge(fleet, admin, taught):
    truth, sightings = taught
    assert all(each["release"] for each in sightings)
    assert any(each["label"] == truth[name_of(each["path"])] for each in sightings)
    assert [edge.name for edge in admin.client.status().edges] == ["barn"]
    assert not [path for pod in fleet.every for path in pod.stray_files()]


def test_the_trainer_runs_a_training_as_a_job_and_cancels_it(fleet, admin, taught, kube):
    node, releases = fleet.node, admin.client.releases
    releases.train()
    (pod,) = node.pods("training")
    pod.start()
    node.until(lambda: fleet.database.execute("SELECT 1 FROM deep_trainings WHERE job > 0").fetchone())
    node.started.remove(pod)  # it may now end by itself
    releases.cancel_training()
    node.until(lambda: not kube.pods(NAMESPACE, "training"))
    pod.process.kill()


def test_the_page_opens_over_tls_on_either_replica_and_through_a_forwarded_port(fleet, admin, kube):
    assert admin.link.startswith("https://public/")
    trusted = ssl.create_default_context(cadata=kube.data(NAMESPACE, "secrets", "authority")["certificate"])
    for pod in fleet.annotator:
        forwarded = fleet.node.port(pod.name, 8787)
        for address in (f"https://127.0.0.1:{pod.port('page')}", f"http://127.0.0.1:{forwarded}"):
            with httpx.Client(base_url=address, verify=trusted, trust_env=False, timeout=60) as browser:
                assert browser.get("/api/v1/GetStatus").status_code == 401
                browser.get(admin.link.removeprefix("https://public"))
                assert browser.get("/api/v1/GetStatus").status_code == 200


def test_seaweedfs_asks_for_credentials(fleet):
    assert fleet.seaweed.get("s3", "/huntaway").status_code == 403


def test_seaweedfs_fails_no_write_once_it_is_ready(fleet):
    assert "upload failed" not in fleet.seaweed.log.read_text()


def test_seaweedfs_writes_through_to_the_disk_where_the_file_system_can(fleet, taught, tmp_path):
    can = subprocess.run([program("chattr"), "+S", tmp_path], check=False).returncode == 0
    store = fleet.seaweed.folder / "data"
    volumes, journals = [*store.glob("store/*.dat")], [*store.glob("filerldb2/**/*.log")]
    assert volumes
    assert journals
    listed = subprocess.run(
        [program("lsattr"), *volumes, *journals], capture_output=True, text=True, check=False
    )
    synced = [line for line in listed.stdout.splitlines() if "S" in line.split()[0]]
    assert len(synced) == (len(volumes + journals) if can else 0)


def test_every_metric_that_an_alert_or_the_dashboard_names_is_exported(fleet, taught):
    scraped = "".join(pod.get("metrics", "/metrics").text for pod in fleet.every)
    exported = set(re.findall(r"^(?:# TYPE )?(\w+)", scraped, re.MULTILINE))
    for name in ("alerts.yaml", "dashboard.json"):
        text = (ROOT / "deploy" / "monitoring" / name).read_text()
        named = set(re.findall(r"\b(?:huntaway|process)_\w+", text))
        assert len(named) > 5
        assert named <= exported
    assert 'requests_total{code="OK",method="IngestService/UploadSamples",protocol="grpc"}' in scraped
    for line in (
        'huntaway_fleet_sources{state="up",task="default"} 1.0',
        'huntaway_open_streams{method="ReleaseService/WatchReleases"} 1.0',
    ):
        fleet.node.until(lambda line=line: line in fleet.trainer[0].get("metrics", "/metrics").text)


def test_each_service_stops_cleanly_and_has_logged_json(fleet, taught, kube):
    """Last, as it ends the fleet."""
    stopping = [*fleet.edge, *(pod for pod in fleet.every if pod not in fleet.edge)]
    for pod in stopping:
        pod.process.terminate()
        if pod in fleet.edge:
            pod.process.wait()
    assert [pod.wait() for pod in stopping] == [0] * len(stopping)

    secrets = [to for name in ("stores", "services") for to in kube.data(NAMESPACE, "secrets", name).values()]
    logs = "".join(pod.log.read_text() for pod in stopping)
    assert not [secret for secret in secrets if secret in logs]
    # Native libraries may write lines of their own.
    assert "edge" in {json.loads(line)["service"] for line in logs.splitlines() if line.startswith("{")}
    assert not re.search(r"^\d\d:\d\d:\d\d \w+: ", logs, re.MULTILINE)
