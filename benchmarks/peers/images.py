"""lime and shap on images, with our superpixels and our grey."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from lime.lime_image import LimeImageExplainer

from benchmarks.peers.match import (
    LONG_RUN_SEED,
    Answer,
    Counted,
    Match,
    error_against,
    weights_from,
)
from benchmarks.peers.texts import kernel_shap
from explainers.maskers.image import prepare
from explainers.maskers.superpixels import ImageMasker
from explainers.models.catalogue import TrainedModel, as_model

_SAMPLES, _LONG_RUN = 1000, 10_000
_GREY = 128


def matches(trained: TrainedModel) -> Iterator[Match]:
    model = as_model(trained)
    ours = partial(weights_from, trained, target=model.classes[1], n_samples=_SAMPLES)
    long_run = partial(ours, n_samples=_LONG_RUN, seed=LONG_RUN_SEED)

    def probabilities(images: Any) -> Any:
        return np.asarray(model.predict(images).probabilities).T

    def by_lime(image: Any) -> Answer:
        view, counted = ImageMasker(prepare(image)), Counted(probabilities)
        found = LimeImageExplainer(feature_selection="none", random_state=0).explain_instance(
            view.image.values,
            counted,
            labels=(1,),
            top_labels=None,
            hide_color=_GREY,
            num_samples=_SAMPLES,
            segmentation_fn=lambda _: view.labels,
        )
        weights = dict(found.local_exp[1])
        return Answer(counted.calls, np.array([weights[part] for part in range(view.size)]))

    def by_shap(image: Any) -> Answer:
        view = ImageMasker(prepare(image))
        return kernel_shap(lambda m: probabilities(view.render(m))[:, 1], view.size, _SAMPLES)

    limit = long_run("lime", estimator="controlled")
    to_limit = error_against(lambda image: limit(image).content)
    yield Match("lime", by_lime, ours("lime"), to_limit)
    yield Match("lime, our estimator", by_lime, ours("lime", estimator="controlled"), to_limit)
    to_shapley = error_against(lambda image: long_run("shap")(image).content)
    yield Match("shap, kernel", by_shap, ours("shap"), to_shapley)
