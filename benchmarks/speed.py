"""Sidelight beside lime, anchor-exp and shap in one run, on one thread.

Every call of ours starts with cold prediction caches. A model's fast path is prepared once, and
that is timed separately. Calls, memory and quality are given as ours / theirs.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from benchmarks.peers import images, tables, texts
from benchmarks.peers.match import COLUMNS, Match, play
from explainers.models.catalogue import as_model

DATASETS = ["restaurants", "rotten-tomatoes", "imdb", "adult", "shapes"]


def contests(name: str, n: int) -> Iterator[tuple[str, Iterable[Match], Sequence[Any]]]:
    """For each model: its title, its matches and their instances."""
    kind = ex.load_dataset(name).kind
    if kind == "text":
        for classifier in texts.CLASSIFIERS:
            pipeline = texts.trained(name, classifier)
            title = f"{classifier} ({1000 * seconds(partial(as_model, pipeline)):.0f} ms)"
            yield title, texts.matches(pipeline), texts.documents(name, pipeline, n)
    elif kind == "table":
        model = ex.load_model(name, "mlp")
        rows = model.dataset.test.instances
        yield "MLP", tables.matches(model), [rows[i : i + 1] for i in range(n)]
    else:
        model = ex.load_model(name)
        yield model.name, images.matches(model), list(model.dataset.test.instances[: n // 3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--instances", type=int, default=12)
    parser.add_argument("--peer", default="", help="only the peers whose names start with this")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"Medians over {arguments.instances} instances; {hardware()}\n")
    print_row(["Data", "Model (preparation)", *COLUMNS], header=True)
    with threadpool_limits(1):
        for name in arguments.datasets:
            for title, matches, instances in contests(name, arguments.instances):
                for match in matches:
                    if match.peer.startswith(arguments.peer):
                        # The peers draw progress bars.
                        with contextlib.redirect_stderr(io.StringIO()):
                            cells = play(match, instances)
                        print_row([name, title, *cells])


if __name__ == "__main__":
    main()
