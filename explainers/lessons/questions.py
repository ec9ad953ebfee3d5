"""Two lessons on rule models: the methods' different questions, and a word with many copies."""

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.proposals import try_anchor
from explainers.core.prose import amount, percent, quoted
from explainers.core.results import Explanation
from explainers.lessons.lime import weight_of
from explainers.lessons.once import once
from explainers.theory.anchors.exhaustive import breakpoint_of

BREAD = "fresh, tasty, cheap bread"
RULES = ("fresh and (tasty or cheap)", "fresh and tasty and cheap", "fresh or (tasty and cheap)")
METHODS = ("anchors", "fred", "lime", "shap")

THRESHOLD = 0.95
MOST_COPIES = 7
_BOTH_WORDS = "very and good"


@once
def answers(rule: str) -> dict[str, Explanation]:
    problem = make_problem(rule, BREAD)
    return {name: runner.explain(problem, name, {}) for name in METHODS}


def tea(copies: int) -> str:
    return f"the tea is {'very ' * copies}good"


@once
def on_tea(method: str, copies: int) -> Explanation:
    return runner.explain(make_problem(_BOTH_WORDS, tea(copies)), method, {})


@once
def precision_of_good(copies: int) -> float:
    tried = try_anchor(make_problem(_BOTH_WORDS, tea(copies)), "good", {})
    assert tried.rule
    return tried.rule.precision


@once
def question_facts() -> dict[str, str]:
    found = answers(RULES[0])
    anchor, subset = found["anchors"].rule, found["fred"].removal
    assert anchor
    assert subset
    return {
        "review": BREAD,
        "rule": RULES[0],
        "anchor": quoted(anchor.conditions),
        "subset": quoted(found["fred"].parts[part].label for part in subset.parts),
        **{word: amount(weight_of(word, found["shap"])) for word in ("fresh", "tasty")},
    }


@once
def copies_facts() -> dict[str, str]:
    return {
        "four": percent(precision_of_good(4)),
        "five": percent(precision_of_good(5)),
        "lime": amount(weight_of("very", on_tea("lime", 5)), signed=True),
        "breakpoint": str(breakpoint_of(THRESHOLD)),
        "strict": str(breakpoint_of(0.99)),
    }
