"""Every exhibit that a lesson can name, as `![caption](exhibit:name)`."""

from collections.abc import Callable
from functools import partial

from pages.widgets.lessons import checking, images, lime, questions, seedlings, self_test

EXHIBITS: dict[str, Callable[[], None]] = {
    "delete-words": lime.delete_words,
    "samples": lime.samples,
    "sample-weights": lime.sample_weights,
    "fit": lime.fit,
    "two-runs": lime.two_runs,
    "many-runs": lime.many_runs,
    "bandwidth": lime.bandwidth,
    "four-methods": questions.four_methods,
    "four-answers": questions.four_answers,
    "copies": questions.copies,
    "stand-ins": questions.stand_ins,
    "seedlings": seedlings.scatter,
    "draw-a-box": seedlings.draw_a_box,
    "binning": seedlings.binning,
    "a-square": images.a_square,
    "fills": images.fills,
    "collection": images.collection,
    "suspects": images.suspects,
    "probes": images.probes,
    "examples": partial(self_test.examples, is_explained=False),
    "explained-examples": partial(self_test.examples, is_explained=True),
    "first-round": partial(self_test.predict, "before"),
    "second-round": partial(self_test.predict, "after"),
    "your-score": self_test.result,
    "three-explanations": checking.three_explanations,
    "against-exact-values": checking.against_exact_values,
}
