"""Starting the app's server."""

import contextlib
import gc
import socket
import threading
from collections.abc import AsyncIterator, Iterator, Sequence

import click

from explainers.api.functions import compare
from explainers.core.errors import ExplainError, SettingsError
from explainers.core.paths import app_folder
from explainers.methods import load_installed
from explainers.project import links
from explainers.project.workspace import CATALOGUE, STARTED_WITH

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PORTS = range(8501, 8601)

_preloading = threading.Lock()


def app(
    host: str,
    port: int | None,
    *,
    open_browser: bool,
    allowed_hosts: Sequence[str] = (),
) -> None:
    with _loading_for_good():
        from streamlit.web import cli
        from threadpoolctl import threadpool_limits

    load_installed()
    # The matrices are small, and idle BLAS threads spin on cores that other visitors need.
    threadpool_limits(1, "blas")
    port = free_port(host, port)
    # Streamlit's own welcome brings an advertisement, which covers the page's controls.
    click.echo(f"Sidelight is starting at http://{f'[{host}]' if ':' in host else host}:{port}")
    options = [
        "--logger.hideWelcomeMessage=true",
        f"--server.address={host}",
        f"--server.port={port}",
        f"--server.headless={not open_browser}",
    ]
    # The list prevents DNS rebinding, where another site points its host name at this machine.
    # On a public address with no name given, the names that visitors use are unknown.
    names = [*_LOOPBACK, *allowed_hosts] if host in _LOOPBACK or allowed_hosts else ["*"]
    options += [f"--server.allowedHosts={name}" for name in names]
    cli.main(["run", str(app_folder() / "app.py"), *options], prog_name="sidelight")


@contextlib.asynccontextmanager
async def preloading(app: object) -> AsyncIterator[None]:
    """While the browser fetches its scripts, load what the first page needs."""
    if not STARTED_WITH.own and _preloading.acquire(blocking=False):
        threading.Thread(target=_preload, daemon=True).start()
    yield


def wait_for_preloading() -> None:
    """Wait for the preload. Two threads importing one library can see it half initialised."""
    with _preloading:
        pass


def _preload() -> None:
    try:
        # The page will hit the same error and show it.
        with _loading_for_good(), contextlib.suppress(ExplainError):
            source = links.applicable_source(CATALOGUE, links.source_from({}))
            compare(CATALOGUE.open(source).model, "a first text to explain")
    finally:
        _preloading.release()


@contextlib.contextmanager
def _loading_for_good() -> Iterator[None]:
    """Keep the garbage collector away from libraries and data that stay until the server ends.

    It would search them many times while they load, and again in the middle of a visitor's click.
    Nothing of a visitor's may exist yet, since a frozen cycle is never freed.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def free_port(host: str, wanted: int | None, candidates: Sequence[int] = _PORTS) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [wanted] if wanted else candidates:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            problem = error
        else:
            return port
    raise SettingsError(
        f"The app cannot listen on {host}, port {wanted or candidates[0]}: {problem.strerror}. "
        "Choose another with --host or --port."
    )
