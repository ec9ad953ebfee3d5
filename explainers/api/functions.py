"""explain, expected and compare."""

from collections.abc import Iterable, Mapping

from explainers.api.case import Case, checked_seed, with_case
from explainers.api.comparison import Comparison, by_field
from explainers.core.errors import SettingsError
from explainers.core.results import Explanation
from explainers.core.settings import parse
from explainers.methods import METHODS, method_named


def explain(
    model: object,
    instance: object,
    method: str,
    data: object = None,
    target: object = None,
    seed: int = 0,
    **settings: object,
) -> Explanation:
    """Explain one prediction with one method.

    `model` is a scikit-learn pipeline, a function from a list of texts to class scores, a model
    from `load_model`, or a glass-box model as a string. `data` is the reference corpus. `target`
    is the class to explain: the predicted one by default.

    >>> explain("good and not bad", "good food", "anchors").rule.conditions
    ('good',)
    """
    return with_case(model, instance, data, target, lambda c: c.explain(method, settings, seed))


def expected(
    model: object,
    instance: object,
    method: str,
    data: object = None,
    target: object = None,
    **settings: object,
) -> Explanation:
    """What the method should return, by the strongest route that applies; or raise `NoTheory`.

    `details["route"]` names the route and its assumptions. For LIME this is the limit of infinite
    samples without ridge, or, given `n_samples`, the mean at that size with the ridge.

    >>> expected("weights: good 2", "good good food", "lime", scale="score").attribution.values
    (4.0, 0.0)
    """
    return with_case(model, instance, data, target, lambda c: c.expected(method, settings))


def compare(
    model: object,
    instance: object,
    methods: Iterable[str] | None = None,
    data: object = None,
    target: object = None,
    seed: int = 0,
    *,
    settings: Mapping[str, Mapping[str, object]] | None = None,
) -> Comparison:
    """Run several methods (all by default) and their theories on one prediction.

    `settings` holds each method's own, by its name. A method that fails leaves the others standing.

    >>> compare("good and not bad", "good food").verdicts["anchors"].status
    'exact'
    """
    listed = METHODS if methods is None else [methods] if isinstance(methods, str) else methods
    names = list(dict.fromkeys(method_named(name).name for name in listed))
    given = {method_named(name).name: own for name, own in (settings or {}).items()}
    for name, own in given.items():
        if not isinstance(own, Mapping):
            raise SettingsError(f"The settings of {name} must be a dict, not {own!r}.")
        parse(METHODS[name].settings, own, METHODS[name].title)
    seed = checked_seed(seed)

    def work(case: Case) -> Comparison:
        outcomes = {name: case.outcome(name, given.get(name, {}), seed) for name in names}
        subject = case.subject
        return Comparison(
            subject.text.string,
            subject.target,
            subject.prediction("probability"),
            subject.text.positions,
            **by_field(outcomes),
        )

    return with_case(model, instance, data, target, work)
