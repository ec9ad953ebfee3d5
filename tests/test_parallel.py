"""The one driver for many items, in this process, on processes and on a Dask cluster."""

import os
import threading
import warnings

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import explainers as ex
from explainers import methods
from explainers.core.errors import SettingsError
from explainers.core.parallel import WorkerError, map_in_order


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(
    params=[
        "here",
        pytest.param("processes", marks=pytest.mark.slow),
        pytest.param("cluster", marks=[pytest.mark.slow, pytest.mark.server]),
    ]
)
def where(request):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("scheduler")}
    return {"jobs": 1 if request.param == "here" else 2}


def test_results_come_in_order_and_progress_counts_them(where):
    shares = []
    found = map_in_order(lambda a, b: a * b, 3, range(20), progress=shares.append, **where)
    assert list(found) == list(range(0, 60, 3))
    assert shares == [n / 20 for n in range(1, 21)]
    assert list(map_in_order(pow, 2, [], **where)) == []


def test_a_worker_unpacks_what_is_shared_once_and_anew_for_the_next_call(where):
    def count(seen, item):
        seen.append(item)
        return os.getpid(), len(seen)

    for _ in range(2):
        found = list(map_in_order(count, [], range(12), **where))
        for process in dict(found):
            counts = sorted(n for each, n in found if each == process)
            assert counts == list(range(1, len(counts) + 1))


def test_items_arrive_as_they_are(where):
    items = [np.zeros(500_000), (len, "abc")]
    found = map_in_order(lambda _, item: type(item), None, items, **where)
    assert list(found) == [np.ndarray, tuple]


def test_linear_algebra_has_one_thread(where):
    def threads(*_):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        assert list(map_in_order(threads, None, [0, 1], **where)) == [{1}, {1}]


def test_the_functions_own_error_comes_out_as_it_is(where):
    with pytest.raises(ZeroDivisionError):
        list(map_in_order(lambda a, b: a / b, 1, [2, 1, 0], **where))


def test_stopping_early_is_quiet_and_leaves_the_rest_undone(where, tmp_path):
    found = map_in_order(lambda to, n: (to / str(n)).touch(), tmp_path, range(50_000), **where)
    next(found)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        found.close()
    assert len(list(tmp_path.iterdir())) < 50_000


def test_a_plugin_is_known_to_the_workers_by_its_name(where, monkeypatch):
    monkeypatch.setattr(methods, "REGISTRY", [*methods.REGISTRY])

    @ex.method
    def sevens(problem):
        return [7.0] * len(problem.parts)

    def weights(model, text):
        return ex.explain(model, text, "sevens").attribution.values

    found = map_in_order(weights, "good", ["good food", "good"], **where)
    assert list(found) == [(7, 7), (7,)]


def test_explain_many_gives_the_same_everywhere(where):
    texts = ["good food", "bad food", "good and bad"]
    found = ex.explain_many("good and not bad", texts, "anchors", **where)
    assert list(found) == [ex.explain("good and not bad", text, "anchors") for text in texts]


@pytest.mark.slow
def test_a_dead_worker_is_named():
    with pytest.raises(WorkerError, match="A worker died"):
        list(map_in_order(lambda *_: os._exit(1), None, [0, 1], jobs=2))


def test_what_cannot_be_sent_is_named():
    with pytest.raises(SettingsError, match=r"cannot be sent.*lock"):
        list(map_in_order(pow, threading.Lock(), [0, 1], jobs=2))


@pytest.mark.parametrize(
    "given", [{"jobs": 0}, {"jobs": "2"}, {"scheduler": 8786}, {"jobs": 2, "scheduler": "a"}]
)
def test_a_bad_choice_of_workers_is_refused_at_once(given):
    with pytest.raises(SettingsError, match=r"jobs|scheduler"):
        map_in_order(pow, 2, [1], **given)
