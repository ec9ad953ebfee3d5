import socket
import subprocess
import time

import pytest
from huggingface_hub import constants
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.testing.v1.util import patch_config_options

from tests.walk.visitor import DOWNLOADS


@pytest.fixture(autouse=True)
def sealed(monkeypatch, tmp_path):
    """The machine is offline, holds no pretrained model, and refuses to start a study's server."""

    def look_up(*_, **__):
        raise socket.gaierror("The walk is offline.")

    class NoServer(subprocess.Popen):
        def __init__(self, command, *more, **options):
            if "serve" in command:
                raise PermissionError(13, "The walk starts no server")
            super().__init__(command, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(subprocess, "Popen", NoServer)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("SIDELIGHT_HOME", str(tmp_path))
    with patch_config_options({"client.showErrorDetails": "full", "server.address": "127.0.0.1"}):
        yield


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    """Pages pause to let a browser paint, and AppTest polls so often that it slows them."""
    sleep = time.sleep
    monkeypatch.setattr(time, "sleep", lambda _: sleep(0.01))


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """AppTest throws away the functions that make the files."""
    add = MediaFileManager.add_deferred

    def keeping(manager, make, *more, **options):
        DOWNLOADS[file_id := add(manager, make, *more, **options)] = make
        return file_id

    monkeypatch.setattr(MediaFileManager, "add_deferred", keeping)
    yield
    DOWNLOADS.clear()
