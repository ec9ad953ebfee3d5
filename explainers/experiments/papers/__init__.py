"""The papers' experiments, run again. Nothing here is tuned towards a published figure."""

from collections.abc import Callable

from explainers.experiments.papers import anchors, fred, images, lime, maire
from explainers.experiments.papers.protocol import RunOptions
from explainers.figures.report import Section

EXPERIMENTS: dict[str, Callable[[RunOptions], Section]] = {
    "lime-tree": lime.tree,
    "lime-linear": lime.linear,
    "lime-bandwidth": lime.bandwidth,
    "breakpoint": anchors.breakpoint_counts,
    "l-index": anchors.l_index,
    "jaccard": anchors.jaccard_table,
    "jaccard-mlm": anchors.jaccard_under_a_language_model,
    "fred-benchmark": fred.benchmark,
    "maire-approximation": maire.approximation,
    "maire-tree": maire.tree_comparison,
    "maire-curves": maire.curves,
    "maire-images": images.checks,
}
