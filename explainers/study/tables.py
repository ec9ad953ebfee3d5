"""Results as a paper would print them: tables of text, and the sentences that go with them."""

from collections import Counter
from typing import NamedTuple

from explainers.core.prose import count, percent
from explainers.study import tidy
from explainers.study.analysis import WHO, Analysis, Result
from explainers.study.design import title_of
from explainers.study.inference import Estimate
from explainers.study.measures import WIN_RATE
from explainers.study.plans import arm_names
from explainers.study.storage.records import Collected, Frozen

SIMULATED = (
    "Simulated participants. No person gave these answers, and they say nothing of any method."
)
METHOD = (
    "Brackets hold 95% intervals, clustered by participant and by item (two-way cluster "
    "jackknife; Wilson's form for shares). An interval needs two participants and two items. "
    "Within each measure, p-values are corrected for all pairs by Holm's method; the intervals "
    "of differences are not."
)
PAPER_REMARK = (
    "Sharma et al. (2021) asked 25 people, with a forest of 500 trees on IMDB and a network of "
    "2 × 512 units on four newsgroups. Their documents and implementations are not these, so "
    "read the columns side by side, not as a test."
)

_PAPER = {
    "lime": (0.66, 0.66),
    "shap": (0.56, 0.64),
    "anchors": (0.62, 0.70),
    "l2x": (0.70, 0.69),
    "maire": (0.67, 0.75),
}
_STANDINGS = {
    "completed": "Finished",
    "active": "Taking part",
    "abandoned": "Abandoned",
    "screened_out": "Screened out",
    "withdrawn": "Withdrew",
}
# How a value is multiplied and written, and the unit that follows it.
_FORMATS = {
    "share": (100, ".1f", "%"),
    "change": (100, "+.1f", " pp"),
    "seconds": (1, ".1f", " s"),
    "rating": (1, ".2f", ""),
    "ratio": (1, ".2f", " ×"),
    "points": (1, "+.2f", ""),
}
_OF_CONTRASTS = {"share": "change", "change": "change", "seconds": "ratio", "rating": "points"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def by_condition(analysis: Analysis, *, simulated: bool) -> Table:
    results = analysis.results
    rows = [
        [
            title_of(name),
            f"{n:,}",
            *(written(r.estimates.get(name), r.measure.scale) for r in results),
        ]
        for name, n in analysis.people.items()
    ]
    who = "Simulated participants" if simulated else "People"
    return Table(["Condition", who, *(result.measure.title for result in results)], rows)


def comparisons(result: Result) -> Table:
    scale = "share" if result.measure is WIN_RATE else _OF_CONTRASTS[result.measure.scale]
    heading = {"share": "The first won", "ratio": "Ratio"}.get(scale, "Difference")
    rows = [
        [
            f"{title_of(each.one)} vs {title_of(each.other)}",
            written(each.estimate, scale),
            _p(each.estimate.p),
            _p(each.corrected_p),
        ]
        for each in result.contrasts
    ]
    return Table(["Pair", heading, "p", "p (Holm)"], rows)


def beside_the_paper(analysis: Analysis, *, simulated: bool) -> Table:
    ours = analysis.results[0].estimates
    rows = [
        [title_of(name), written(ours.get(name), "share"), *(f"{share:.0%}" for share in theirs)]
        for name, theirs in _PAPER.items()
    ]
    own = "This study" + " (simulated)" * simulated
    return Table(["Method", own, "Paper, IMDB", "Paper, newsgroups"], rows)


def balance(collected: Collected) -> Table:
    people = tidy.participant_rows(collected)
    counts = Counter((row["arm"], row["status"]) for row in people)
    flagged = Counter(row["arm"] for row in people if row["failed_checks"])
    arms = arm_names(collected.study.design)
    numbers = [[*(counts[arm, status] for status in _STANDINGS), flagged[arm]] for arm in arms]
    numbers.append([sum(column) for column in zip(*numbers, strict=True)])
    rows = [
        [arm, *map("{:,}".format, row)] for arm, row in zip([*arms, "All"], numbers, strict=True)
    ]
    return Table(["Arm", *_STANDINGS.values(), "Failed a check"], rows)


def who_counts(analysis: Analysis, *, simulated: bool) -> str:
    people = count(analysis.n_people, "simulated " * simulated + "participant")
    left_out = f" That leaves out {analysis.n_left_out:,}." * (analysis.who != "all")
    return (
        f"{count(analysis.n_trials, 'trial')} by {people}: {WHO[analysis.who]}.{left_out} "
        f"Trials that were reloaded or hidden: {analysis.n_flagged_trials:,}."
    )


def design_remarks(study: Frozen) -> list[str]:
    design, stimuli = study.design, study.sealed.stimuli
    accuracy = f" Its test accuracy is {percent(stimuli.accuracy)}." if stimuli.accuracy else ""
    return [
        f"Protocol: {design.protocol.replace('-', ' ')}, {design.conditions.assignment} subjects, "
        f"with {count(design.items.trials, 'item')} and at most "
        f"{count(design.conditions.size, 'part')} in an explanation.",
        f"The model is {stimuli.model}.{accuracy}",
        *stimuli.notes,
        f"Stimuli by Sidelight {stimuli.version}, SHA-256 {study.sealed.sha256}.",
    ]


def latex(table: Table, caption: str) -> str:
    """For booktabs. The cells hold our own words only."""
    symbols = str.maketrans({"%": r"\%", "−": "$-$", "×": r"$\times$", "–": "--"})

    def line(cells: list[str]) -> str:
        return " & ".join(cells).translate(symbols) + r" \\"

    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{caption.translate(symbols)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def written(found: Estimate | None, scale: str) -> str:
    if found is None:
        return "–"
    factor, style, unit = _FORMATS[scale]
    value, *ends = (
        f"{factor * number:{style}}" for number in (found.value, *(found.interval or ()))
    )
    return f"{value}{unit}{f' [{ends[0]}, {ends[1]}]' if ends else ''}".replace("-", "−")


def _p(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
