"""No control breaks a page on a table that has every type of column."""

import pytest

from tests.walk.projects import walk_with

pytestmark = pytest.mark.slow


def test_table():
    walk_with("table", every_option_on=["Compare", "Benchmark", "Your data", "Studies"])
