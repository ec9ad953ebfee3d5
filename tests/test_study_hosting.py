"""Servers as processes, the commands that are printed, and the real Caddy and PgBouncer."""
# ruff: noqa: F811 (the fixtures are imported)

import contextlib
import http.client
import json
import os
import subprocess
import sysconfig
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from explainers.core.command import command_line
from explainers.core.version import __version__
from explainers.study import servers
from explainers.study.errors import StudyError
from scripts import proxies
from scripts.server import running_study, unused_port
from tests import studies
from tests.studies import Person, caddy_before, needs, run
from tests.study_fixtures import postgres_url  # noqa: F401

pytestmark = pytest.mark.server


def in_a_bare_shell(line, folder):
    environment = {k: v for k, v in os.environ.items() if k != "VIRTUAL_ENV"} | {"PATH": os.defpath}
    done = subprocess.run(
        line, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_printed_command_runs_from_another_folder_whether_or_not_sidelight_is_installed(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    studies.write(tmp_path, name="it's mine")
    printed = run("simulate", "it's mine.toml", status=2).splitlines()[-1]
    assert "SHA-256" in in_a_bare_shell(printed, tmp_path.parent)
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert __version__ in in_a_bare_shell(command_line("--version"), tmp_path)


@pytest.mark.slow
def test_a_servers_state_is_true_after_a_crash_and_its_study_keeps_the_port(tmp_path):
    study, other = studies.built(tmp_path), studies.write(tmp_path, name="other")
    with running_study(study.path) as by_command:
        assert [each.port for each in servers.running(study.path)] == [by_command.port]
        assert servers.running(other.path) == []
        by_command.process.kill()
        by_command.process.wait()
    assert servers.running(study.path) == []
    try:
        started = servers.start(study.path, servers.LOOPBACK)
        assert servers.start(study.path, servers.LOOPBACK) == started
        assert (started.port, started.is_on_network) == (by_command.port, False)
        assert os.getsid(started.pid) != os.getsid(0)
        with urllib.request.urlopen(*servers.links(started.host, started.port)) as response:
            assert study.design.title in response.read().decode()
    finally:
        servers.stop(study.path)
    assert servers.running(study.path) == []
    with pytest.raises(StudyError, match=r"did not start\. other\.toml has not been built"):
        servers.start(other.path, servers.LOOPBACK)


def test_a_record_whose_process_id_was_reused_is_not_a_server(tmp_path):
    servers.record(tmp_path / "s.toml", servers.LOOPBACK, port := servers.PORTS[0])
    file = next(servers._folder().glob(f"{port}.json"))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"command": ["another", "program"]}))
    assert servers.running(tmp_path / "s.toml") == []
    assert servers.preferred_ports(tmp_path / "other.toml")[0] != port


@pytest.mark.parametrize("is_filtered", [True, False], ids=["the manual's", "without its filter"])
def test_caddy_logs_no_address_or_id_while_the_server_is_down(is_filtered):
    with caddy_before(unused_port(), is_filtered=is_filtered) as caddy:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", caddy.port)) as connection:
            connection.request("GET", "/?PROLIFIC_PID=tell-tale")
            assert connection.getresponse().status == 502
        caddy.process.terminate()
        caddy.process.wait()
        caddy.log.seek(0)
        log = caddy.log.read()
    assert "connection refused" in log
    assert ["tell-tale" in log, "remote_ip" in log] == [not is_filtered] * 2


@pytest.mark.slow
def test_no_call_fails_behind_pgbouncer_in_transaction_mode(tmp_path, postgres_url):
    needs("pgbouncer")
    with proxies.running_pgbouncer(postgres_url) as url:
        study = studies.built(tmp_path, name="pooled", hosting__database=url)
        with study.service() as service, ThreadPoolExecutor(6) as people:
            ends = people.map(
                lambda _: Person(service).consent().finish().screen["stage"], range(6)
            )
            assert list(ends) == ["completed"] * 6
        assert len(studies.sheet(study)) == 6 * 6
