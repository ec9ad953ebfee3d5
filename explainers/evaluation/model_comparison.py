"""Whether two models decide one instance for the same reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from explainers.core.results import Explanation
from explainers.evaluation.agreement import Agreement, agreement
from explainers.evaluation.rankings import PartIndex


@dataclass(frozen=True)
class Contrast:
    """What one method cites for each model, and how far the two agree."""

    cited: tuple[tuple[str, ...], tuple[str, ...]]
    agreement: Agreement


def contrasts(
    part_index: PartIndex,
    first: Mapping[str, Explanation],
    second: Mapping[str, Explanation],
    top: int,
) -> dict[str, Contrast]:
    """A contrast for each method that ranks parts, unless two images' superpixels differ."""
    found = {}
    for name, ours in first.items():
        ranks_parts = ours.attribution or ours.rule
        if ranks_parts and (theirs := second.get(name)) and theirs.segments == ours.segments:
            a, b = part_index.ranking(ours), part_index.ranking(theirs)
            measures = agreement(a, b, top)
            if str(ours.target) != str(theirs.target):
                measures = replace(measures, sign=None, signed_rank=None)
            cited = part_index.labels(a.cited(top)), part_index.labels(b.cited(top))
            found[name] = Contrast(cited, measures)
    return found
