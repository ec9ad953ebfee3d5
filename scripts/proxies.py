"""Caddy and PgBouncer on loopback, for tests. Run as a module, it installs them if need be."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from scripts.apt import apt_install
from scripts.server import Server, listening, unused_port

PROGRAMS = ("caddy", "pgbouncer")


def find(program: str) -> str | None:
    """Debian puts pgbouncer in /usr/sbin, which only root has on the PATH."""
    return shutil.which(program) or shutil.which(program, path="/usr/sbin")


@contextmanager
def running_caddy(caddyfile: str, port: int) -> Iterator[Server]:
    """`caddyfile` must listen on this loopback port, and turn the admin endpoint off."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "Caddyfile")).write_text(caddyfile, encoding="utf-8")
        environment = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), folder)
        command = [str(find("caddy")), "run", "--config", str(file)]
        with listening(command, port, environment=environment) as server:
            yield server


@contextmanager
def running_pgbouncer(postgres_url: str) -> Iterator[str]:
    """Yields a URL that reaches the database through a pool of two, in transaction mode."""
    target, port = urlsplit(postgres_url), unused_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # It refuses to run as root.
        as_user = ["--user=nobody"] if os.geteuid() == 0 else []
        Path(folder).chmod(0o755)
        (file := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\n* = host={target.hostname} port={target.port} user={target.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n",
            encoding="utf-8",
        )
        with listening([str(find("pgbouncer")), *as_user, str(file)], port):
            yield postgres_url.replace(f":{target.port}/", f":{port}/")


def install(program: str) -> None:
    apt_install(program)
    if not find(program):
        print(f"{program} could not be installed. Install it on the PATH.", file=sys.stderr)
        if os.environ.get("CI"):
            sys.exit(1)


if __name__ == "__main__":
    for missing in (program for program in PROGRAMS if not find(program)):
        install(missing)
