"""The exhibits on LIME."""

from explainers.core.prose import amount, percent
from explainers.figures import exhibits
from explainers.figures.markup import div, figure, small, titled
from explainers.lessons import lime
from explainers.maskers.text import Text
from pages.widgets import knock_out, show
from pages.widgets.lessons import controls

_ENDS = (-0.25, 1.0)
_BANDWIDTHS = (0.05, 0.1, 0.15, 0.25, 0.4, 0.6, 1.0, 5.0)


def delete_words() -> None:
    out = knock_out.clickable_text(Text(lime.REVIEW), controls.PREFIX + "out")
    now, whole = lime.output_without(out), lime.output_without([])
    remark = f"With every word it is {percent(whole)}." if out else "Click a word to delete it."
    shown = div("headline", percent(now)), exhibits.meter(now, whole), small(remark)
    show.html(titled("The model's belief in “positive”", *shown))


def samples() -> None:
    n = controls.slider("shown", "Samples drawn", range(1, lime.SHOWN_SAMPLES + 1), 4)
    drawn = lime.samples(lime.SHOWN_SAMPLES, 0.25)
    columns = {"Output": drawn.outputs}
    show.html(exhibits.sample_rows(lime.REVIEW.split(), drawn.masks[:n], columns))


def sample_weights() -> None:
    bandwidth = controls.slider("near", "Bandwidth", _BANDWIDTHS, 0.25)
    drawn = lime.samples(lime.SHOWN_SAMPLES, bandwidth)
    columns = {"Output": drawn.outputs, "Counts": drawn.weights}
    show.html(exhibits.sample_rows(lime.REVIEW.split(), drawn.masks, columns))


def fit() -> None:
    n = controls.slider("fit", "Samples", (10, 30, 100, 300, 1000, 5000), 1000)
    bars = exhibits.weights(lime.fit(n), _ENDS, limit=lime.limit())
    show.html(bars, exhibits.key("⊢⊣ 95% interval", has_theory=True))


def two_runs() -> None:
    limit, runs = lime.limit_of_runs(), lime.runs(lime.FEW)
    panels = (
        exhibits.panel(title, exhibits.weights(limit, _ENDS, values=values))
        for title, values in zip(("One run", "Another run"), runs, strict=False)
    )
    show.html(div("cards", *panels))


def many_runs() -> None:
    n = controls.slider(
        "n", "Samples in each run", (30, lime.FEW, 300, 1000, 3000, lime.MANY), lime.FEW
    )
    limit = lime.limit_of_runs()
    show.html(
        exhibits.weights(limit, _ENDS, limit=limit, runs=lime.runs(n)),
        exhibits.key(has_theory=True),
        div("figures", figure("Spread between runs", amount(lime.spread(n)), "standard deviation")),
    )


def bandwidth() -> None:
    chosen = controls.slider("bandwidth", "Bandwidth", _BANDWIDTHS, 1.0)
    panels = (
        exhibits.panel(
            f"{title}: {value:g}",
            exhibits.weights(lime.limit_at(value), (-0.4, 0.9), marked=lime.FLIPPING_WORD),
        )
        for title, value in (("Narrow", 0.1), ("Yours", chosen))
    )
    show.html(div("cards", *panels), exhibits.key())
