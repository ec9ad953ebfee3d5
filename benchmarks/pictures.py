"""How long a user waits for ResNet-18, with no outputs cached, and what memory that takes."""

import argparse
import os
import resource
import tempfile
import time
from functools import partial
from typing import Any

import numpy as np

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from explainers.inputs.picture import rgb_batch
from explainers.models.outputs import Outputs
from explainers.models.resnet import ResNet
from scripts.browser import chromium
from scripts.server import running_app

_PATIENCE_MS = 300_000


class Timed(ResNet):
    """Counts its pictures and its seconds, and is never answered from disk."""

    def __init__(self) -> None:
        super().__init__("resnet18")
        self.identity, self.calls, self.seconds = None, 0, 0.0

    def predict(self, batch: Any) -> Outputs:
        start = time.perf_counter()
        outputs = super().predict(batch)
        self.calls += len(batch)
        self.seconds += time.perf_counter() - start
        return outputs


def app(indices: list[int]) -> None:
    print_row(["Photograph", "First picture", "Five first estimates", "All five"], header=True)
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        with running_app(environment=os.environ | {"SIDELIGHT_HOME": home}) as address:
            for index in indices:
                page, start, waits = browser.new_page(), time.perf_counter(), []
                page.goto(f"{address}/?dataset=photos&index={index}")
                for selector in ("lime img", "shap img", "shap .verdict"):
                    page.wait_for_selector(f".st-key-card-{selector}", timeout=_PATIENCE_MS)
                    waits.append(f"{time.perf_counter() - start:.1f} s")
                print_row([f"{index}{', a new server' * (index == indices[0])}", *waits])
                page.close()
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"\nThe server's peak memory: {peak / 1e6:.2f} GB\n")


def library() -> None:
    from lime.lime_image import LimeImageExplainer

    picture = rgb_batch(ex.load_dataset("photos").test.instances[:1], ResNet.picture_size)[0]
    model, start = Timed(), time.perf_counter()
    found = ex.compare(model, picture).explanations
    overhead = (time.perf_counter() - start) / model.seconds - 1
    apart = sum(each.provenance.model_calls for each in found.values())
    print(f"All five: {model.calls:,} model calls, against {apart:,} in separate runs.")
    print(f"The model scores {model.calls / model.seconds:.0f} a second; we add {overhead:.1%}.")

    segments = np.array(found["lime"].segments)
    theirs = seconds(
        partial(
            LimeImageExplainer(random_state=0).explain_instance,
            picture,
            lambda batch: np.asarray(model.predict(batch).probabilities).T,
            hide_color=128,
            num_samples=600,
            segmentation_fn=lambda _: segments,
        )
    )
    ours = seconds(partial(ex.explain, model, picture, "lime", segments=segments))
    print(
        f"LIME at 600 samples: {ours:.1f} s, and the package lime {theirs / ours:.2f} times that."
    )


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
        library()


if __name__ == "__main__":
    main()
