"""Scores over many instances: the leaderboard, the most cited parts, and the disputes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape

import numpy as np

from explainers.core.prose import count
from explainers.evaluation.leaderboard import Dispute, Estimate, Leaderboard, bootstrap
from explainers.evaluation.scores import RANDOM
from explainers.figures.markup import chips, div, scrolling, small, tag
from explainers.figures.scores.measures import COSTS, MEASURES, Measure, share, title_of
from explainers.figures.scores.tables import NOTHING, grid

_MOST_CITED = 12
_MOST_CHIPS = 5


@dataclass(frozen=True)
class Standings:
    """The measures that any method has, and each method's row of them, the leader first."""

    measures: Mapping[str, Measure]
    rows: Mapping[str, Mapping[str, Estimate]]
    unit: str
    verdict: str
    remark: str

    def cells(self, method: str, measure: str) -> tuple[str, str]:
        """The figure and its interval, in words."""
        estimate, written = self.rows[method].get(measure), self.measures[measure].written
        if estimate is None:
            return NOTHING, ""
        return written(estimate.mean), " to ".join(map(written, estimate.interval or ()))


def standings(board: Leaderboard) -> Standings:
    """Costs are medians, since a worker's first instance also pays for its imports."""
    rows = {}
    for name in [*board.ranked(), RANDOM]:
        rows[name] = {m: e for m in MEASURES if (e := bootstrap(board.values(name, m)))}
        for cost in COSTS:
            if len(known := board.known(name, cost)):
                rows[name][cost] = Estimate(float(np.median(known)), None)
    measures = {m: d for m, d in (MEASURES | COSTS).items() if any(m in r for r in rows.values())}
    sizes = board.known(RANDOM, "size")
    remark = (
        f"Means with 95% bootstrap intervals; time and calls are medians. On each instance all "
        f"methods are tested at one size, on average {sizes.mean():.1f} {board.unit}s."
        if len(sizes)
        else ""
    )
    return Standings(measures, rows, board.unit, board.verdict(), remark)


def leaderboard(table: Standings) -> str:
    rows = {name: [_cell(table, name, m) for m in table.measures] for name in table.rows}
    verdict = div("summing-up", tag("p", "", escape(table.verdict)))
    if not table.measures:
        return verdict
    return verdict + grid(table.measures.values(), rows, table.unit) + small(table.remark)


def has_names(board: Leaderboard) -> bool:
    """A superpixel's number means nothing on another image."""
    return board.unit != "superpixel"


def most_cited(board: Leaderboard) -> dict[str, list[int]]:
    """For the parts that are cited most, on how many instances each method cites them."""
    total: Counter[str] = sum(board.cited.values(), Counter())
    labels = sorted(total, key=lambda label: (-total[label], label))[:_MOST_CITED]
    return {label: [board.cited[name][label] for name in board.methods] for label in labels}


def cited_table(board: Leaderboard) -> str:
    counts = most_cited(board)
    largest = max((n for row in counts.values() for n in row), default=1)
    head = (tag("th", "", escape(title_of(name)), scope="col") for name in board.methods)
    rows = (
        tag(
            "tr",
            "",
            tag("th", "", tag("bdi", "", escape(label)), scope="row"),
            *(tag("td", "", f"{n:,}", style=f"--strength:{n / largest:.2f}") for n in row),
        )
        for label, row in counts.items()
    )
    content = tag("thead", "", tag("tr", "", tag("td", ""), *head)), tag("tbody", "", *rows)
    return scrolling(tag("table", "matrix", *content))


def disputes_table(
    board: Leaderboard, line: Callable[[int], str], link: Callable[[Dispute], str | None]
) -> str:
    """`line` gives an instance as text, and `link` its address on the Compare page."""
    if not board.disputes:
        return small(f"No two methods part on any instance's leading {board.unit}s.")
    headings = ["Instance", "Agreement", *map(title_of, board.methods)]
    rows = []
    for dispute in board.disputes:
        text, address = escape(f"{dispute.index} · {line(dispute.index)}"), link(dispute)
        shown = tag("a", "", text, href=address, target="_blank") if address else text
        cited = (_chips(dispute.cited.get(name)) for name in board.methods)
        cells = (tag("td", "", cell) for cell in (shown, share(dispute.agreement), *cited))
        rows.append(tag("tr", "", *cells))
    head = tag("tr", "", *(tag("th", "", escape(name), scope="col") for name in headings))
    table = tag("table", "disputes", tag("thead", "", head), tag("tbody", "", *rows))
    return scrolling(table)


def failures_remark(board: Leaderboard) -> list[str]:
    if not board.n_failed:
        return []
    tally = (f"{title_of(name)} on {count(n, 'instance')}" for name, n in board.n_failed.items())
    examples = (f"Instance {index}: {why}" for index, why in board.first_failures[:3])
    return [f"Failed: {', '.join(tally)}.", *examples]


def _chips(labels: tuple[str, ...] | None) -> str:
    if labels is None:
        return NOTHING
    return chips(labels[:_MOST_CHIPS], "none") + "…" * (len(labels) > _MOST_CHIPS)


def _cell(table: Standings, method: str, measure: str) -> str:
    figure, interval = table.cells(method, measure)
    own = table.rows[method].get(measure)
    if own is None or own.interval is None:
        return tag("td", "", figure)
    ends = [e for row in table.rows.values() if measure in row for e in row[measure].interval or ()]
    low, span = min(ends), (max(ends) - min(ends)) or 1.0
    left, right, middle = ((value - low) / span for value in (*own.interval, own.mean))
    marks = (
        tag("i", "", style=f"left:{left:.1%};width:{right - left:.1%}"),
        tag("u", "", style=f"left:{middle:.1%}"),
    )
    return tag("td", "", figure, tag("span", "small", interval), div("range", *marks))
