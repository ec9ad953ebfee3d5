"""Fixtures that run a test on SQLite and on PostgreSQL."""

import os
import secrets

import pytest

from scripts import postgres
from tests import studies


@pytest.fixture(scope="session")
def postgres_url():
    if not postgres.find() and not os.environ.get("CI"):
        pytest.skip("needs PostgreSQL, which `make test` installs")
    with postgres.running_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.server)])
def make(request, tmp_path):
    """Builds a study whose answers go to that database."""
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else ""
    name = secrets.token_hex(4)
    return lambda *args, **changes: studies.built(
        tmp_path, *args, name=name, hosting__database=url, **changes
    )
