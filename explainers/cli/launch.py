"""Starting the app's server."""

import socket

from explainers.core.errors import SettingsError
from explainers.core.paths import app_folder
from explainers.models.catalogue import TrainedModel

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PORTS = range(8501, 8601)


# The data and the model that the command was given. The server runs in this same process.
served: TrainedModel | None = None


def app(host: str, port: int | None, model: TrainedModel | None, *, open_browser: bool) -> None:
    from streamlit.web import cli
    from threadpoolctl import threadpool_limits

    global served
    served = model
    # The matrices are small, and idle BLAS threads spin on cores that other visitors need.
    threadpool_limits(1, "blas")
    options = [
        f"--server.address={host}",
        f"--server.port={free_port(host, port)}",
        f"--server.headless={not open_browser}",
    ]
    if host in _LOOPBACK:
        # Otherwise a web page could reach the app by pointing a name of its own at this machine.
        options += [f"--server.allowedHosts={name}" for name in _LOOPBACK]
    cli.main(["run", str(app_folder() / "app.py"), *options], prog_name="sidelight")


def free_port(host: str, wanted: int | None, usual: range = _PORTS) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [wanted] if wanted else usual:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            problem = error
        else:
            return port
    raise SettingsError(
        f"The app cannot listen on {host}, port {wanted or usual[0]}: {problem.strerror}. "
        "Choose another with --host or --port."
    )
