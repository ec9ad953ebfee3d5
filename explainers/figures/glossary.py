"""Tooltips that define a term where it first appears, on hover or on focus."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

from explainers.core.paths import asset
from explainers.figures.markup import tag
from explainers.methods import titles

# Our own sentences and labels. Users' text is in other elements, or inside quotation marks.
_OUR_WORDING = re.compile(
    r"""(<div class="label">(?:<i class="diamond">.</i>)?|<p class="small">|<p>)([^<]+)"""
)
_QUOTED = r"“[^”]*”"
_NOT_PROSE = rf"{_QUOTED}|```.*?```|`[^`]*`|\$\$.*?\$\$|\$[^$\n]*\$|!?\[[^\]]*\]\([^)]*\)|<[^>]*>"


@cache
def entries() -> dict[tuple[str, ...], str]:
    """Each term's definition, by its names. The first name is the heading."""
    sections = re.findall(r"^## (.+)\n+((?:[^#\n].*\n?)+)", asset("glossary.md"), re.M)
    return {tuple(names.strip().split(", ")): " ".join(text.split()) for names, text in sections}


def in_html(html: str) -> str:
    explain = _first_appearances(_QUOTED)
    return _OUR_WORDING.sub(lambda match: match[1] + explain(match[2]), html)


def for_markdown() -> Callable[[str], str]:
    """A function that adds tooltips to pieces of one screen, once for each term."""
    return _first_appearances(_NOT_PROSE)


def _first_appearances(skipped: str) -> Callable[[str], str]:
    seen: set[str] = set()
    definitions, pattern = _terms(skipped)

    def explain(match: re.Match[str]) -> str:
        definition = definitions.get((match["term"] or "").lower())
        if definition is None or definition in seen or match[0] in titles().values():
            return match[0]
        seen.add(definition)
        described = {"data-definition": definition, "aria-description": definition}
        return tag("dfn", "term", escape(match[0]), tabindex="0", **described)

    return lambda text: pattern.sub(explain, text)


@cache
def _terms(skipped: str) -> tuple[dict[str, str], re.Pattern[str]]:
    definitions = {name.lower(): text for names, text in entries().items() for name in names}
    names = "|".join(map(re.escape, sorted(definitions, key=len, reverse=True)))
    return definitions, re.compile(rf"{skipped}|\b(?P<term>{names})s?\b", re.I | re.S)
