"""Slow models with no outputs cached: the wait on the page, our overhead, and shared calls."""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import explainers as ex
from benchmarks.common import hardware, print_row
from explainers.maskers.image import rgb_batch
from explainers.models.catalogue import as_model
from explainers.models.neural.resnet import ResNet
from scripts.browser import chromium
from scripts.server import running_app

_PATIENCE_MS = 300_000


class Timed:
    """Makes a model count its inputs and its seconds, and never answer from disk."""

    def __init__(self, model: Any) -> None:
        self.calls, self.seconds, self._predict = 0, 0.0, model.predict
        model.model_id, model.predict = None, self._timed

    def _timed(self, batch: Any) -> Any:
        start = time.perf_counter()
        outputs = self._predict(batch)
        self.calls += len(batch)
        self.seconds += time.perf_counter() - start
        return outputs


def app(indices: list[int]) -> None:
    print_row(["Photograph", "First image", "Five first estimates", "All five"], header=True)
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        with running_app(environment=os.environ | {"SIDELIGHT_HOME": home}) as address:
            for index in indices:
                page, start, waits = browser.new_page(), time.perf_counter(), []
                page.goto(f"{address}/?dataset=photos&index={index}")
                for selector in ("lime img", "shap img", "shap .verdict"):
                    page.wait_for_selector(f".st-key-card-{selector}", timeout=_PATIENCE_MS)
                    waits.append(f"{time.perf_counter() - start:.1f} s")
                print_row([f"{index}, a new server" if index == indices[0] else str(index), *waits])
                page.close()
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"\nThe server's peak memory: {peak / 1e6:.2f} GB\n")


def all_five(title: str, model: Any, instances: Sequence[Any]) -> None:
    timed, start = Timed(model), time.perf_counter()
    found = [each for one in instances for each in ex.compare(model, one).explanations.values()]
    overhead = (time.perf_counter() - start) / timed.seconds - 1
    apart = sum(each.provenance.model_calls for each in found)
    rate = f"{timed.calls / timed.seconds:.0f}"
    print_row([title, rate, f"{overhead:.1%}", f"{timed.calls:,}", f"{timed.calls / apart:.2f}"])


def library(indices: list[int]) -> None:
    columns = ["Inputs a second", "Our overhead", "Model calls", "Share of five separate runs"]
    print_row(["All five methods", *columns], header=True)
    photos = ex.load_dataset("photos").test.instances
    for index in indices:
        pixels = rgb_batch(photos[index : index + 1], ResNet.image_size)
        all_five(f"ResNet-18, photograph {index}", ResNet("resnet18"), list(pixels))
    distilbert = ex.load_model("rotten-tomatoes", "distilbert")
    all_five("DistilBERT, two reviews", as_model(distilbert), distilbert.dataset.test.instances[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["app", "library"], help="app, library")
    parser.add_argument("--photos", type=int, nargs="+", default=[0, 1, 3, 4])
    arguments = parser.parse_args()
    print(f"{hardware()}\n")
    ResNet("resnet18")
    if "app" in arguments.parts:
        app(arguments.photos)
    if "library" in arguments.parts:
        library(arguments.photos)


if __name__ == "__main__":
    main()
