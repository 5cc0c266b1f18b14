"""A real PostgreSQL in a temporary folder, on loopback, and a real PgBouncer to put in front of it."""

import base64
import contextlib
import glob
import hashlib
import hmac
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from helpers import installed_once, missing

PASSWORD = "swordfish9"
_USER = {"user": "postgres"} if os.name == "posix" and os.geteuid() == 0 else {}  # neither program runs as root


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _quick_verifier():
    """The password as the server keeps it, hashed once. Its own 4,096 rounds would be a third of each connection."""
    salted = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), b"salt", 1)
    client, server = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    parts = b"salt", hashlib.sha256(client).digest(), server
    return "SCRAM-SHA-256$1:{}${}:{}".format(*(base64.b64encode(part).decode() for part in parts))


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self.port = programs, folder, _free_port()
        self.url = f"postgresql://agent:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(_quick_verifier())
        if _USER:
            shutil.chown(folder, "postgres")
        self._run(
            "initdb", "-D", "data", "-U", "agent", "--pwfile=password", "-A", "scram-sha-256", "--locale=C.UTF-8", "-N"
        )

    def _run(self, program, *arguments):
        subprocess.run(
            [self._programs / program, *arguments], cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **_USER
        )

    def start(self):
        options = f"-p {self.port} -k {self._folder} -h 127.0.0.1 -c max_connections=200"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def crash(self):
        """Every process quits at once, without a checkpoint; the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def new_database(self, options=""):
        """The URL of an empty database."""
        import psycopg

        name = f"db{os.urandom(4).hex()}"
        with psycopg.connect(self.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} {options}")
        return self.url.removesuffix("postgres") + name

    def restore(self, url, dump):
        self._run("psql", "--quiet", "--no-psqlrc", "-v", "ON_ERROR_STOP=1", "-f", shutil.copy(dump, self._folder), url)

    @contextlib.contextmanager
    def behind_pgbouncer(self):
        """The URL of a pooler in transaction mode, which takes turns among two connections."""
        program, port = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), _free_port()
        (self._folder / "users").write_text(f'"agent" "{PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        command = [program or missing("PgBouncer"), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self._folder, **_USER) as pooler:
            try:
                yield self.url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.terminate()


def _installed_programs():
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb") or missing("PostgreSQL")]
    return Path(found[-1]).resolve().parent


def programs_with_pgvector():
    """Debian 12 has no pgvector, so this server comes from conda-forge."""

    def install(folder):
        command = [shutil.which("micromamba") or missing("micromamba"), "create", "-qy", "-c", "conda-forge"]
        subprocess.run([*command, "-p", folder / "env", "postgresql", "pgvector"], check=True)

    return installed_once("pgvector", install) / "env/bin"


@contextlib.contextmanager
def running_postgres(programs=None):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(programs or _installed_programs(), Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
