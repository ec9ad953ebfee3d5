"""A disk cache that is stale, damaged, full or unwritable only costs time."""

import os

import diskcache
import numpy as np
import pytest

import explainers as ex
from explainers.models import model_cache
from explainers.study.storage.database import Database, sqlite_url

LARGE = np.arange(20_000.0)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SIDELIGHT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def remember(digest, number):
    model_cache.add_predictions(
        digest, np.array([number], np.uint64), np.full((1, 500), number / 2)
    )


def recalled(digest):
    return [(keys.item(), outputs[0, -1]) for keys, outputs in model_cache.read_predictions(digest)]


def test_batches_come_back_under_their_own_digest():
    remember("a", 1), remember("b", 2), remember("a", 3)
    assert (recalled("a"), recalled("b"), recalled("c")) == ([(1, 0.5), (3, 1.5)], [(2, 1)], [])


def test_a_full_cache_drops_its_oldest_batches(monkeypatch):
    monkeypatch.setitem(model_cache.MAX_BYTES, "predictions", 150_000)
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
    with diskcache.Cache(home) as usual:
        usual.set("pickled", [1]), usual.set("plain", b"1")
    with model_cache.open_cache(home) as cache:
        assert (cache.get("pickled"), cache.get("plain")) == (None, b"1")
        with pytest.raises(TypeError, match="not a list"):
            cache.set("key", [1])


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
        remember("a", 1)
    assert not home.exists()
    model_cache.write("model", "recipe", 1)
    with model_cache.disabled():
        assert model_cache.read("model", "recipe") is None


@pytest.fixture
def open_to_others():
    """Lists what others may open in a folder, under a umask that holds nothing back."""
    if os.name == "nt":
        pytest.skip("Windows has no such modes")
    before = os.umask(0)
    yield lambda folder: [path.name for path in folder.rglob("*") if path.stat().st_mode & 0o077]
    os.umask(before)


def test_only_the_owner_can_read_a_cache(home, open_to_others):
    model_cache.write("model", "recipe", LARGE)
    remember("a", 1)
    ex.remote(lambda texts: [0.5], cache=home / "cache/paid")(["a"])
    with model_cache.open_cache(home / "cache/models") as cache:
        cache.set("key", 1)
        assert {".db", ".db-wal", ".db-shm", ".val"} <= {path.suffix for path in home.rglob("*")}
        assert open_to_others(home / "cache") == []


def test_only_the_owner_can_read_a_participants_database_and_its_journal(tmp_path, open_to_others):
    database = Database(sqlite_url(tmp_path / "study.sqlite"))
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE more (a)")
        assert (tmp_path / "study.sqlite-journal").exists()
        assert open_to_others(tmp_path) == []
    database.close()
