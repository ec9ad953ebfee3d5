"""A disk cache that is stale, damaged, full or unwritable only costs time."""

import diskcache
import numpy as np
import pytest

from explainers.models import model_cache, prediction_cache
from explainers.models.disk_cache import with_cache

LARGE = np.arange(20_000.0)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def remember(digest, number):
    prediction_cache.remember(digest, np.array([number], np.uint64), np.full((1, 500), number / 2))


def recalled(digest):
    return [(keys.item(), outputs[0, -1]) for keys, outputs in prediction_cache.recall(digest)]


def test_batches_come_back_under_their_own_digest():
    remember("a", 1), remember("b", 2), remember("a", 3)
    assert (recalled("a"), recalled("b"), recalled("c")) == ([(1, 0.5), (3, 1.5)], [(2, 1)], [])


def test_a_full_cache_drops_its_oldest_batches(monkeypatch):
    monkeypatch.setattr(prediction_cache, "MAX_BYTES", 150_000)
    for number in range(80):
        remember("a", number)
    kept = [number for number, _ in recalled("a")]
    assert 0 < len(kept) < 150_000 / 4000
    assert kept == list(range(80 - len(kept), 80))


def test_a_damaged_database_is_started_afresh(home):
    remember("a", 1)
    (home / "cache/predictions/cache.db").write_bytes(b"not a database" * 100)
    assert recalled("a") == []
    remember("a", 2)
    assert recalled("a") == [(2, 1)]


def test_only_plain_bytes_are_stored_or_read(home):
    with pytest.raises(TypeError, match="not a list"):
        with_cache("any", 10**6, lambda cache: cache.set("key", [1]))
    with diskcache.Cache(home / "cache/any") as usual:
        usual.set("pickled", [1]), usual.set("plain", b"1")
    assert with_cache("any", 10**6, lambda c: (c.get("pickled"), c.get("plain"))) == (None, b"1")


def test_an_unwritable_home_stores_nothing(home):
    home.write_text("a file, not a folder")
    remember("a", 1)
    assert recalled("a") == []


def test_a_model_with_another_recipe_or_one_changed_bit_is_a_miss(home):
    model_cache.write("model", "recipe", LARGE)
    assert (model_cache.read("model", "recipe") == LARGE).all()
    assert model_cache.read("model", "another recipe") is None
    (file,) = home.rglob("*.val")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert model_cache.read("model", "recipe") is None


def test_a_disabled_cache_is_neither_written_nor_read(home):
    with model_cache.disabled():
        model_cache.write("model", "recipe", 1)
    assert not home.exists()
    model_cache.write("model", "recipe", 1)
    with model_cache.disabled():
        assert model_cache.read("model", "recipe") is None
