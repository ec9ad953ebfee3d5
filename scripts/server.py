"""A freshly started app on a free local port."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

_PATIENCE = 60


@contextmanager
def running_app(
    command: Sequence[str] = (sys.executable, "-m", "explainers.cli"),
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """Yields the app's address. On leaving, a traceback in its log is raised as an error."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        arguments = [*command, "--port", str(port), "--no-browser"]
        server = subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + _PATIENCE
            while (
                not (is_up := _listens(port))
                and server.poll() is None
                and time.monotonic() < deadline
            ):
                time.sleep(0.05)
            if is_up:
                yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait()
        log.seek(0)
        output = log.read()
    if not is_up or "Traceback" in output:
        raise RuntimeError(f"The app failed:\n{output}")


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
