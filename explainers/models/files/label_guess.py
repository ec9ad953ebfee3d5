"""Which column a user's model predicts, if they have not named one. There may be none."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from explainers.core.results import Label
from explainers.data.files.columns import TypedColumn
from explainers.data.files.labels import (
    evident_label,
    guess_quantity,
    is_named_quantity,
    is_placeholder,
    must_be_cut,
    named_label,
    possible_labels,
    possible_quantities,
)
from explainers.data.files.roles import NO_LABEL, ColumnRoles, LeftOut
from explainers.data.files.spelling import name_words
from explainers.models.files.classes import are_numbered, key_of

# A model agrees all too well with its own saved outputs.
_OUTPUT_WORDS = frozenset("pred preds predict predicted prediction predictions hat yhat".split())
# Files keep these to compare groups by, and they often go with the predictions.
_GROUP_WORDS = frozenset("sex gender race ethnicity".split())
_YES_AND_NO = frozenset("yes no y n ja nein nee oui non si sí sim não".split())
_MOST_RIVALS = 3

_Columns = Mapping[str, TypedColumn]


def with_label_beside(
    inputs: Container[str | None], roles: ColumnRoles, classes: Sequence[Label]
) -> ColumnRoles:
    """For a model whose inputs are known. Any other column may be the label, or just be there."""
    spare = {name: column for name, column in _spare(roles).items() if name not in inputs}
    if roles.choices.classes or roles.choices.cuts:
        return replace(roles, label=roles.label if roles.label in spare else None)
    usable = _without_outputs(spare)
    if roles.choices.task == "regression":
        label, rivals = guess_quantity(usable), possible_quantities(usable)
        is_sure = not label or is_named_quantity(label)
    elif label := _evident(usable, classes):
        rivals, is_sure = [], True
    else:
        rivals, is_sure = _possible(roles, usable, classes), False
        label = next((name for name in rivals if not is_group(name)), None)
    return _with_guess(roles, label, rivals, is_sure=is_sure)


def is_group(name: str) -> bool:
    return not _GROUP_WORDS.isdisjoint(name_words(name))


def with_rival(roles: ColumnRoles, rival: str) -> ColumnRoles:
    """With another of the possible labels, which is a guess all the same."""
    rivals = filter(None, (roles.label, *(roles.rivals_for_model or ())))
    return _with_guess(roles, rival or None, list(rivals), is_sure=False)


def _with_guess(
    roles: ColumnRoles, label: str | None, rivals: Sequence[str], *, is_sure: bool
) -> ColumnRoles:
    others = [name for name in rivals if name != label][:_MOST_RIVALS]
    return replace(roles, label=label, rivals_for_model=() if is_sure else (*others, NO_LABEL))


def with_label_among_features(
    roles: ColumnRoles, classes: Sequence[Label], width: int | None
) -> ColumnRoles:
    """For a model that names no columns, and so gets all but the label. It may state how many."""
    spare = _spare(roles)
    usable = _without_outputs(spare)
    takes_all = width == len(spare)
    takes_our_label = width == len(roles.features) + 1
    label = roles.label if roles.label in spare else None
    if roles.choices.classes or roles.choices.cuts:
        return replace(roles, label=label)
    if roles.choices.task == "regression":
        label = None if takes_all or takes_our_label else guess_quantity(usable)
        rivals = possible_quantities(usable)[:1]
        return _with_guess(roles, label, rivals, is_sure=not label or is_named_quantity(label))
    if label and label not in usable:
        label = evident_label(usable) or next(iter(possible_labels(usable)), None)
    matching = _matching(usable, classes, label)
    evident = _evident(usable, classes)
    if named := named_label(usable):
        label = named
    elif width is None and (evident or matching):
        label = evident or (label if label in matching else matching[0])
    elif takes_all or (takes_our_label and not (matching or (label and label == evident))):
        label = None
    rivals = _possible(roles, usable, classes)
    return _with_guess(roles, label, rivals, is_sure=label in (None, evident))


def _spare(roles: ColumnRoles) -> _Columns:
    return {
        name: column
        for name, column in roles.columns.items()
        if name not in (roles.text_column, roles.split_column)
        and roles.left_out.get(name) not in (LeftOut.IGNORED, LeftOut.ID)
    }


def _without_outputs(columns: _Columns) -> _Columns:
    return {
        name: each for name, each in columns.items() if _OUTPUT_WORDS.isdisjoint(name_words(name))
    }


def _evident(columns: _Columns, classes: Sequence[Label]) -> str | None:
    """A column that is named like a label, or that holds the names of the model's classes."""
    if named := named_label(columns):
        return named
    by_name = evident_label(columns)
    matching = _matching(columns, classes, by_name)
    if by_name in matching:
        return by_name
    # Any unused column of 0 and 1, or of yes and no, matches such classes.
    is_common = are_numbered(classes) or _YES_AND_NO.issuperset(map(key_of, classes))
    if len(matching) == 1 and not is_common:
        return matching[0]
    is_outdone = by_name and matching and not _has_as_many_values(columns[by_name], classes)
    return None if is_outdone else by_name


def _possible(roles: ColumnRoles, columns: _Columns, classes: Sequence[Label]) -> list[str]:
    """The columns whose values could be the model's classes, the likeliest first."""
    keys = set(map(key_of, classes))
    matching = _matching(columns, classes, roles.label)
    as_many = [
        name
        for name in possible_labels(columns)
        if not classes or _has_as_many_values(columns[name], classes)
    ]
    found = sorted(matching, key=lambda name: name != roles.label) + as_many
    # Numbers may be cut into classes, and a file may hold a class that the model lacks.
    if ours := columns.get(roles.label or ""):
        is_near = ours.n_values <= len(keys) + 1 and keys & set(map(key_of, _values(ours)))
        if is_near or (ours.kind == "number" and must_be_cut(ours)):
            found.append(ours.name)
    return list(dict.fromkeys(found))


def _matching(columns: _Columns, classes: Sequence[Label], likeliest: str | None) -> list[str]:
    """Those whose values are all classes, from the last. The likeliest may hold "pending" too."""
    keys = set(map(key_of, classes))

    def matches(column: TypedColumn) -> bool:
        values = _values(column)
        if column.name == likeliest:
            values = [each for each in values if key_of(each) in keys or not is_placeholder(each)]
        return 1 < len(values) <= len(keys) and set(map(key_of, values)) <= keys

    return [name for name in reversed(list(columns)) if matches(columns[name])]


def _has_as_many_values(column: TypedColumn, classes: Sequence[Label]) -> bool:
    values = _values(column)
    return len(classes) in (len(values), sum(not is_placeholder(each) for each in values))


def _values(column: TypedColumn) -> list[Label]:
    return list(column.values.dropna().unique().tolist())
