"""What each method should return, from the model's weights or from every possible mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explainers.core.results import Finding
from explainers.theory import anchors, fred, lime
from explainers.theory.base import Options, Request


@dataclass(frozen=True)
class Theory:
    """`run` takes the method's own settings, and then `options` that only theory has."""

    run: Callable[[Request, Any, Any], Finding]
    options: type[Options] = Options


THEORIES = {
    "lime": Theory(lime.expected),
    "anchors": Theory(anchors.expected, anchors.AnchorOptions),
    "fred": Theory(fred.expected),
}
