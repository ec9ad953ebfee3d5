"""A result depends on the inputs, the settings, the seed and the version, and on nothing else."""

import gzip
import json

import pytest

from tests.seeded_results import FILE, SEEDS, cases, result_of, without_wording

RECORDED = json.loads(gzip.decompress(FILE.read_bytes()))


def leaves(value, path=""):
    if not value or not isinstance(value, dict | list):
        return {path: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        at: leaf for key, each in children for at, leaf in leaves(each, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("name", RECORDED)
def test_results_are_as_recorded(name):
    found = [result_of(*cases()[name], seed) for seed in SEEDS]
    ours, recorded = leaves(found), leaves(without_wording(RECORDED[name]))
    assert ours.keys() == recorded.keys()
    for path, value in recorded.items():
        # Standard errors are computed in single precision.
        close = pytest.approx(value, rel=1e-4, abs=1e-8) if isinstance(value, float) else value
        assert ours[path] == close, path
