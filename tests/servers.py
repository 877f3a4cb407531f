"""Real PostgreSQL and S3 servers on loopback, for tests and benchmarks."""

import contextlib
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg

from huntaway.environment import Environment
from huntaway.errors import Unavailable
from huntaway.store.files.s3 import S3Blobs
from tests.support import eventually, free_ports, program, slow


class _Server:
    """Runs while the `with` block lasts. It keeps its data and its port across `kill` and `start`."""

    def __init__(self):
        slow("another process")
        # Not under pytest's folder, which only its owner can enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"huntaway-{type(self).__name__.lower()}-"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.port, *self._other_ports = free_ports(8)
        self.password = secrets.token_hex(16)
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self, wait=True):
        with self.log.open("a") as log:
            self.process = self._launch(stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder)
        if wait:
            self.wait()

    def wait(self):
        """Until it answers."""

        def answers():
            assert self.process.poll() is None, (
                f"status {self.process.returncode}: {self.log.read_text()[-3000:]}"
            )
            return self._answers()

        eventually(answers)

    def kill(self):
        """`kill -9` it and all its children."""
        if self.process is None or self.process.poll() is not None:
            return
        parent = psutil.Process(self.process.pid)
        parent.suspend()  # or it could start a child that is not on the list
        children = parent.children(recursive=True)
        for each in [*children, parent]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        self.process.wait()
        eventually(lambda: not any(map(_alive, children)))


class Postgres(_Server):
    def __init__(self, fsync=True, pair=None):
        """With a certificate and its key as `pair`, it offers TLS."""
        super().__init__()
        self._tls = {"ssl": "on", "ssl_cert_file": "../certificate", "ssl_key_file": "../key"} if pair else {}
        for name in ("certificate", "key") if pair else ():
            (self.folder / name).touch(0o600)
            (self.folder / name).write_bytes(getattr(pair, name))
        self._fsync, self._as_user = fsync, []
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # as whom PostgreSQL refuses to run
            nobody = pwd.getpwnam("nobody")
            # Popen's own `user` needs a full fork, which a process that is calling gRPC may not survive.
            ids = f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}"
            self._as_user = [program("setpriv"), *ids, "--clear-groups"]
            for path in (self.folder, *self.folder.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def fresh(self):
        """The variables that name a new, empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"HUNTAWAY_DATABASE": self._url(name)}

    def drop(self, variables):
        """Much quicker now than at the end, when its files have reached the disk."""
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {variables['HUNTAWAY_DATABASE'].rpartition('/')[2]} (FORCE)")

    def _url(self, name):
        return f"postgresql://huntaway:{self.password}@127.0.0.1:{self.port}/{name}"

    def _launch(self, **streams):
        if not self.data.exists():
            options = ["--username=huntaway", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8"]
            command = [program("initdb"), *options, "--no-locale", "--no-sync", self.data]
            subprocess.run([*self._as_user, *command], check=True, **streams)
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            "fsync": self._fsync,
            # The usual kind would outlive a kill, in /dev/shm.
            "dynamic_shared_memory_type": "mmap",
            # So that nothing passes only because the server's zone is ours.
            "timezone": "Pacific/Auckland",
            **self._tls,
        }
        command = [program("postgres"), "-D", self.data, *(f"--{name}={to}" for name, to in settings.items())]
        return subprocess.Popen([*self._as_user, *command], **streams)

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True


class _S3Server(_Server):
    def fresh(self):
        """The variables that name a new part of the bucket. SeaweedFS is slow to begin a second bucket."""
        return self._variables(secrets.token_hex(6))

    def _variables(self, prefix):
        return {
            "HUNTAWAY_BLOBS": f"http://127.0.0.1:{self.port}/huntaway/{prefix}",
            "AWS_ACCESS_KEY_ID": "huntaway",
            "AWS_SECRET_ACCESS_KEY": self.password,
        }

    def _answers(self):
        variables = self._variables("probe")
        with contextlib.suppress(Unavailable):
            blobs = S3Blobs(variables["HUNTAWAY_BLOBS"], Environment.read(variables))
            # SeaweedFS takes one write, and then warms up for 15 s: it holds a lone write, and fails several.
            blobs.put(b"first")
            return blobs.get(blobs.put(b"probe"))


class Minio(_S3Server):
    def _launch(self, **streams):
        settings = {
            "MINIO_ROOT_USER": "huntaway",
            "MINIO_ROOT_PASSWORD": self.password,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "HOME": str(self.folder),
        }
        command = [program("minio"), "server", "--quiet", f"--address=127.0.0.1:{self.port}", self.data]
        return subprocess.Popen(command, env=os.environ | settings, **streams)


class Seaweed(_S3Server):
    def make_durable(self):
        """It flushes nothing by itself. As in the manifests, call this before it starts."""
        self.data.mkdir()
        subprocess.run([program("chattr"), "+S", self.data], check=True)

    def __exit__(self, *_):
        super().__exit__()
        for port in self._other_ports:
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()

    def _launch(self, **streams):
        self.data.mkdir(exist_ok=True)
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        settings = dict(zip([*names, "s3.port.grpc"], self._other_ports, strict=True)) | {
            "dir": self.data,
            "ip": "127.0.0.1",
            "s3": "true",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
        }
        command = [program("weed"), "server", *(f"-{name}={to}" for name, to in settings.items())]
        return subprocess.Popen(
            command, env=os.environ | self._variables("") | {"HOME": str(self.folder)}, **streams
        )


S3_SERVERS = {"seaweed": Seaweed, "minio": Minio}


def _alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
