"""The exhibits on images."""

from explainers.core.prose import amount, percent
from explainers.figures import exhibits, html
from explainers.figures.blocks import Group, Overlay
from explainers.figures.describe import overlays
from explainers.figures.markup import div, figure, legend, table, titled
from explainers.lessons import cheats, removal
from explainers.maskers.superpixels import FILLS
from pages.widgets import show
from pages.widgets.lessons import controls


def a_square() -> None:
    filled = removal.filled("grey")
    said = f"The model says “{filled.found.target}”, at {percent(filled.found.prediction)}."
    show.html(
        overlays.numbered(
            filled.image, filled.found.segments, "A coloured square, cut into superpixels", said
        )
    )


def fills() -> None:
    fill = controls.choice(
        "fill", "A hidden superpixel becomes", ("mean", "grey", "blur"), FILLS.__getitem__
    )
    filled = removal.filled(fill)
    hidden = Overlay(filled.hidden, "The image with the square hidden", "“Hidden”")
    heat = overlays.by_weight(filled.image, filled.found, "LIME's weights", largest=1.0)
    show.html(
        Group((hidden, heat), layout="images"),
        div(
            "figures",
            figure("With the square hidden", percent(filled.output), "belief in “square”"),
            figure("The square's weight", amount(filled.shape_weight, signed=True), "by LIME"),
        ),
    )


def collection() -> None:
    shown = (Overlay(uri, f"Labelled {label}", label) for uri, label in cheats.examples())
    shares = {cheats.TITLES[name]: cheats.accuracy(name, is_fair=False) for name in cheats.NAMES}
    show.html(div("gallery", html.render(*shown)), titled("Test accuracy", exhibits.meters(shares)))


def suspects() -> None:
    name = controls.choice("suspect", "Explain", cheats.NAMES, cheats.TITLES.__getitem__)
    image, found = cheats.explained(name)
    plain = Overlay(image, "A triangle", f"“{found.target}”, {percent(found.prediction)}")
    heat = overlays.by_weight(image, found, "LIME's weights")
    show.html(Group((plain, heat), layout="images"), legend(found))


def probes() -> None:
    title = controls.choice("probe", "Show the models", list(cheats.PROBES))
    probe = cheats.probe(title)
    rows = (
        [
            cheats.TITLES[name],
            f"{label}, {percent(belief)}",
            percent(cheats.accuracy(name, is_fair=True)),
        ]
        for name, (label, belief) in probe.said.items()
    )
    answers = table(["Model", "Says", "Fair test"], rows)
    show.html(div("beside", html.render(Overlay(probe.image, title)), answers))
