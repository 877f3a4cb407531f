"""A real Kubernetes control plane on loopback: etcd, the API server and the controllers. It has no kubelet."""

import base64
import contextlib
import json
import os
import secrets
import subprocess

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.servers import free_ports
from tests.support import ROOT, eventually, program

MANIFESTS = ROOT / "deploy" / "k8s"
_CONTROLLERS = (
    "deployment,replicaset,statefulset,daemonset,job,garbagecollector,endpointslice,ttl-after-finished"
)


class ControlPlane(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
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
        self.until(lambda: self.kubectl("get", "--raw=/readyz", check=False).returncode == 0)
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

    def get(self, namespace, *what):
        return json.loads(self.kubectl("get", "-n", namespace, *what, "-o", "json").stdout)

    def pods(self, namespace, component):
        return self.get(namespace, "pods", "-l", f"app.kubernetes.io/component={component}")["items"]

    def secret(self, namespace, name):
        held = self.get(namespace, "secret", name).get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in held.items()}

    def schedule(self, pod, node):
        metadata = {key: pod["metadata"][key] for key in ("name", "namespace")}
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": node}}
        self.kubectl("create", "-f", "-", stdin=json.dumps(binding))

    def set_status(self, pod, **status):
        """As a kubelet would."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        patch = json.dumps({"status": status})
        self.kubectl("patch", "pod", name, "-n", namespace, "--subresource=status", "-p", patch)

    def apply(self, kustomization):
        """Any warning, such as pod security's, is a failure."""
        self.kubectl("apply", "-k", kustomization, "--validate=strict", "--warnings-as-errors")

    def install(self, namespace, *parts, **fields):
        """Apply folders of deploy/k8s in a namespace of their own, with more fields of a kustomization."""
        folder = self.folder / "installs" / namespace
        folder.mkdir(parents=True, exist_ok=True)
        resource, *components = (os.path.relpath(MANIFESTS / part, folder) for part in parts)
        kustomization = {"namespace": namespace, "resources": [resource], "components": components}
        (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization | fields))
        self.apply(folder)

    def add_node(self, name, labels):
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}
        self.kubectl("apply", "-f", "-", stdin=json.dumps(node))

    def account(self, namespace, name):
        """A kubeconfig with a real token of that service account."""
        token = self.kubectl("create", "token", name, "-n", namespace).stdout.strip()
        return self._kubeconfig(f"{namespace}-{name}", token)

    def _kubeconfig(self, name, token):
        authority = self.folder / "certificates" / "apiserver.crt"
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(authority)}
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
