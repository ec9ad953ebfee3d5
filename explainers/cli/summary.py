"""Results as they read in a terminal."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table

from explainers.api.comparison import Comparison, outcomes_of
from explainers.cli.printing import table_of, text_of
from explainers.core.conditions import written
from explainers.core.prose import amount, count, in_terms_of, percent, quoted
from explainers.core.results import Explanation, Outcome, unit_of
from explainers.data.files.assembly import OwnDataset
from explainers.evaluation.confusion import Confusion, confusion_of
from explainers.figures import bars, cards, removal
from explainers.figures.markup import THEORY_MARK
from explainers.figures.report import Section
from explainers.methods import methods_for
from explainers.models.catalogue import TrainedModel, accuracy_remark, predictions_on_test

_BAR_WIDTH = 16
_MOST_CLASSES = 12
_MOST_WORDS = 20


def print_comparison(comparison: Comparison, model: TrainedModel) -> None:
    console = Console(highlight=False)
    accuracy = "" if model.accuracy is None else f", {accuracy_remark(model)}"
    output = amount if predictions_on_test(model).probabilities is None else percent
    instance, methods = comparison.instance, methods_for(model.dataset.kind, on_request=True)
    if model.dataset.kind == "image":
        instance = f"An image in {count(len(comparison.parts), 'superpixel')}; --html shows them."
    elif not isinstance(instance, str):
        instance = ", ".join(f"{name} = {written(value)}" for name, value in instance.items())
    console.print(text_of(instance, "bold"))
    console.print(text_of(f"Class “{comparison.target}”: {output(comparison.prediction)}"))
    console.print(text_of(f"Model {model.name} on {model.dataset.name}{accuracy}", "dim"))
    if isinstance(model.dataset, OwnDataset) and (confusion := confusion_of(model)):
        console.print(_confusion(confusion))
    for name, outcome in outcomes_of(comparison).items():
        console.print()
        console.print(text_of(methods[name].title, "bold") + text_of(f"  {methods[name].question}"))
        for piece in _card(outcome):
            console.print(Padding(piece, (0, 0, 0, 2), expand=False))


def _confusion(confusion: Confusion) -> RenderableType:
    if len(confusion.predicted) > _MOST_CLASSES:
        return text_of("There are too many classes to print a confusion matrix.", "dim")
    rows = zip(confusion.labels, confusion.counts, strict=True)
    cells = [[text_of(label), *(text_of(f"{n:,}") for n in counts)] for label, counts in rows]
    return table_of(["labelled ↓ predicted →", *confusion.predicted], cells)


def print_section(section: Section) -> None:
    console = Console(highlight=False)
    console.print(text_of(section.title, "bold"))
    console.print(text_of(section.protocol))
    console.print(table_of(section.header, [list(map(text_of, row)) for row in section.rows]))
    for finding in section.findings:
        console.print(text_of(finding))
    console.print()


def _card(outcome: Outcome) -> Iterator[RenderableType]:
    found, theory = outcome.explanation, outcome.expected
    if found is None or outcome.verdict is None:
        yield text_of(f"! {outcome.failure}")
        return
    if found.attribution:
        yield _weights(found, theory)
    title = f"{THEORY_MARK} {cards.theory_title(theory)}" if theory else ""
    own = in_terms_of(found.method, "anchor").title() if found.rule else "Subset"
    for name, each in ((own, found), (title, theory), ("Published search", outcome.published)):
        if each and (each.rule or each.removal):
            yield text_of(f"{name}: {cards.chosen_in_words(each)}")
    for counterfactual in found.counterfactuals:
        changes = (
            found.parts[part].label + (f" → {word}" if word else "")
            for part, word in zip(counterfactual.parts, counterfactual.replacements, strict=True)
        )
        yield text_of(
            f"Counterfactual: {'hiding' if found.segments else 'replacing'} "
            f"{quoted(changes, _MOST_WORDS)} gives "
            f"“{counterfactual.label}” ({removal.output_text(found, counterfactual.prediction)} "
            f"for “{found.target}”)"
        )
    yield from (text_of(note, "dim") for note in found.notes)
    yield text_of(
        f"{cards.STATUS_MARKS[outcome.verdict.status]} {outcome.verdict.sentence}", "bold"
    )
    if theory:
        yield text_of(f"{THEORY_MARK} {cards.route_remark(theory)}", "dim")


def _weights(found: Explanation, theory: Explanation | None) -> Table:
    assert found.attribution
    values, errors = found.attribution.values, found.attribution.errors
    largest = max(map(abs, values)) or 1
    rows = []
    for part in bars.strongest(found, 5 if found.removal else bars.TOP_WORDS):
        value = values[part]
        length = round(_BAR_WIDTH * abs(value) / largest)
        cells = [
            bars.label_of(found, part),
            amount(value, signed=True),
            amount(bars.Z_95 * errors[part]),
        ]
        if theory and theory.attribution:
            cells.append(amount(theory.attribution.values[part], signed=True))
        bar = text_of("█" * length, "blue") if value > 0 else text_of("░" * length, "dark_orange")
        rows.append([*map(text_of, cells), bar])
    header = [unit_of(found).title(), "Drop" if found.removal else "Weight", "± 95%"]
    return table_of([*header, *[f"{THEORY_MARK} Theory"] * bool(theory), ""], rows)
