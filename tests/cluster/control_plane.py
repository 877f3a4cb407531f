"""A real Kubernetes control plane on loopback: etcd, the API server and the controllers, but no kubelet."""

import base64
import contextlib
import json
import os
import secrets
import socket
import ssl
import subprocess

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import ROOT, eventually, free_ports, program

MANIFESTS = ROOT / "deploy" / "k8s"
_CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,garbagecollector,endpointslice,ttl-after-finished"
)

_GROUPS = {
    "deployments": "/apis/apps/v1",
    "endpointslices": "/apis/discovery.k8s.io/v1",
    "jobs": "/apis/batch/v1",
}


class ControlPlane(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._authority = folder / "certificates" / "apiserver.crt"
        self._processes = {}

    def start(self):
        client_port, peer_port, self.port = free_ports(3)
        etcd, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
        self._run(
            "etcd",
            data_dir="etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
            unsafe_no_fsync="true",
        )
        token = secrets.token_hex(16)
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        (self.folder / "accounts.key").write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )
        self._run(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=self.port,
            cert_dir="certificates",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer=f"https://127.0.0.1:{self.port}",
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
            service_cluster_ip_range="10.96.0.0/16",
            # No kubelet would ever report a node ready.
            disable_admission_plugins="TaintNodesByCondition",
        )
        self.admin = self._kubeconfig("admin", token)
        self.until(self._listens)
        self._api = httpx.Client(
            base_url=f"https://127.0.0.1:{self.port}",
            headers={"authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=self._authority),
            trust_env=False,
            timeout=60,
        )
        self.enter_context(self._api)
        self.until(lambda: self._api.get("/readyz").is_success)
        self._run(
            "kube-controller-manager",
            kubeconfig=self.admin,
            secure_port=0,
            leader_elect="false",
            controllers=_CONTROLLERS,
            controller_start_interval="0s",
            kube_api_qps=200,
        )
        return self

    def until(self, condition):
        def holds():
            for name, process in self._processes.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
            return condition()

        return eventually(holds)

    def kubectl(self, *arguments, kubeconfig=None, stdin=None, check=True):
        command = [program("kubectl"), f"--kubeconfig={kubeconfig or self.admin}"]
        command += [f"--cache-dir={self.folder / 'cache'}", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
        assert not (check and result.returncode), result.stderr
        return result

    def get(self, namespace, kind, name="", labels=""):
        """One object, or a list. Tests poll with this, and kubectl takes far longer to start."""
        path = f"{_GROUPS.get(kind, '/api/v1')}/namespaces/{namespace}/{kind}/{name}"
        found = self._api.get(path, params={"labelSelector": labels}).raise_for_status().json()
        return found if name else found["items"]

    def pods(self, namespace, component):
        return self.get(namespace, "pods", labels=f"app.kubernetes.io/component={component}")

    def data(self, namespace, kind, name):
        """What a secret or a configmap holds."""
        held = self.get(namespace, kind, name).get("data", {})
        return {key: base64.b64decode(to).decode() if kind == "secrets" else to for key, to in held.items()}

    def schedule(self, pod, node):
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node}}
        self._api.post(f"{_path_of(pod)}/binding", json=binding).raise_for_status()

    def set_status(self, pod, **status):
        """As a kubelet would."""
        merge = {"content-type": "application/merge-patch+json"}
        self._api.patch(f"{_path_of(pod)}/status", json={"status": status}, headers=merge).raise_for_status()

    def apply(self, kustomization):
        """Any warning, such as pod security's, is a failure."""
        self.kubectl("apply", "-k", kustomization, "--validate=strict", "--warnings-as-errors")

    def install(self, namespace, *parts, **edits):
        """Apply folders of deploy/k8s in a namespace of their own. `edits` are a last component's fields."""
        folder = self.folder / "installs" / namespace
        (folder / "edits").mkdir(parents=True, exist_ok=True)
        resource, *components = (os.path.relpath(MANIFESTS / part, folder) for part in parts)
        if edits:
            (folder / "edits" / "kustomization.yaml").write_text(json.dumps({"kind": "Component", **edits}))
            components.append("edits")
        kustomization = {"namespace": namespace, "resources": [resource], "components": components}
        (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
        self.apply(folder)

    def add_node(self, name, labels):
        self._api.post(
            "/api/v1/nodes", json={"metadata": {"name": name, "labels": labels}}
        ).raise_for_status()

    def account(self, namespace, name):
        """A kubeconfig with a real token of that service account."""
        answer = self._api.post(f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", json={})
        token = answer.raise_for_status().json()["status"]["token"]
        return self._kubeconfig(f"{namespace}-{name}", token)

    def _listens(self):
        """It opens its port before it has written its certificate, whose key comes last."""
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return self._authority.with_suffix(".key").exists()

    def _kubeconfig(self, name, token):
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self._authority)}
        settings = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(settings))
        return path

    def _run(self, name, **flags):
        command = [program(name), *(f"--{flag.replace('_', '-')}={to}" for flag, to in flags.items())]
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        self._processes[name] = self.enter_context(process)
        self.callback(process.kill)


def _path_of(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
