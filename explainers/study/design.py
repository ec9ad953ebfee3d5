"""The schema of a study file. Each attribute is a key of the TOML file."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from explainers.core.errors import unknown
from explainers.core.settings import MAX_SEED
from explainers.methods import titles

FORMAT = 1

Protocol = Literal["keywords", "forward-simulation", "assisted-decision", "preference"]
Ending = Literal["completed", "declined", "screened_out", "withdrawn"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
ENDINGS: tuple[Ending, ...] = get_args(Ending)
CONTROLS = {"none": "No explanation", "random": "Random"}


def _normalised_name(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_ANY_CASE = BeforeValidator(_normalised_name)
_Names = Annotated[tuple[Annotated[str, _ANY_CASE], ...], BeforeValidator(_listed)]
_Options = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], BeforeValidator(_listed)]
_NonEmpty = Annotated[str, Field(min_length=1)]
_Link = Annotated[str, Field(pattern=r"^(https?://\S+)?$")]


class DesignSection(BaseModel):
    """A table of the TOML file. Unknown keys are refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class StudySource(DesignSection):
    """The data and the model. `data` is the path of a data file, and `reading` its read options."""

    dataset: Annotated[str, _ANY_CASE] = ""
    data: str = ""
    reading: dict[str, Any] = {}
    model: str = ""
    stem: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.dataset) == bool(self.data):
            raise ValueError("set either dataset (a name from the catalogue) or data (a file path)")
        if self.reading and not self.data:
            raise ValueError("reading holds the options for a data file, so data must be set too")
        return self


class Conditions(DesignSection):
    methods: _Names
    controls: _Names = ()
    assignment: Annotated[Literal["between", "within"], _ANY_CASE] = "between"
    size: int = Field(default=10, ge=1, le=100)
    settings: dict[str, dict[str, Any]] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return self.methods + self.controls

    @model_validator(mode="after")
    def _check(self) -> Self:
        for what, names, known in (
            ("method", self.methods, titles()),
            ("control", self.controls, CONTROLS),
            ("method in this study named", self.settings, self.methods),
        ):
            for name in (name for name in names if name not in known):
                raise ValueError(unknown(what, name, known))
        if not self.methods:
            raise ValueError("name at least one method")
        _refuse_repeats(self.names)
        return self


class Items(DesignSection):
    trials: int = Field(default=20, ge=1, le=500)
    practice: int = Field(default=2, ge=0, le=20)
    examples: int = Field(default=8, ge=1, le=100)
    wrong_share: float = Field(default=0.5, ge=0, le=1)
    max_words: int = Field(default=0, ge=0)


class Texts(DesignSection):
    consent: _NonEmpty
    instructions: _NonEmpty
    question: _NonEmpty
    debrief: _NonEmpty
    classes: dict[str, _NonEmpty] = {}


class SurveyQuestion(DesignSection):
    """A question of the questionnaire.

    An answer that is not in `accept` screens the participant out. An answer other than `expect`
    counts as a failed attention check.
    """

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    text: _NonEmpty
    kind: Annotated[Literal["choice", "scale", "number", "text"], _ANY_CASE] = "choice"
    options: _Options = ()
    when: Annotated[Literal["before", "after"], _ANY_CASE] = "after"
    required: bool = True
    accept: _Options = ()
    expect: str = ""

    def option_for(self, answers: Mapping[str, Any]) -> str | None:
        """The text of the chosen option. A scale's answer is stored as a number, from 1."""
        given = answers.get(self.name)
        return self.options[given - 1] if given and self.kind == "scale" else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        has_options = self.kind in ("choice", "scale")
        if has_options and len(self.options) < 2:
            raise ValueError(f"a {self.kind} needs at least two options")
        if self.options and not has_options:
            raise ValueError(f"a question of the kind {self.kind!r} takes no options")
        _refuse_repeats(self.options)
        for option in filter(None, (*self.accept, self.expect)):
            if option not in self.options:
                raise ValueError(unknown("option", option, self.options))
        if self.accept and not (self.when == "before" and self.required):
            raise ValueError('a screening question must be required, with when = "before"')
        return self


class Codes(DesignSection):
    completed: _NonEmpty
    declined: str = ""
    screened_out: str = ""
    withdrawn: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats(tuple(filter(None, vars(self).values())))
        return self


class Links(DesignSection):
    completed: _Link = ""
    declined: _Link = ""
    screened_out: _Link = ""
    withdrawn: _Link = ""


class Hosting(DesignSection):
    """The only section that may change once participants have enrolled."""

    open: bool = True
    places: int = Field(default=0, ge=0)
    abandon_minutes: float = Field(default=30, gt=0, le=525_600)
    require_id: bool = False
    database: str = Field(default="", repr=False)


class Design(DesignSection):
    format: int = Field(default=FORMAT, ge=1)
    title: _NonEmpty
    protocol: Annotated[Protocol, _ANY_CASE]
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    attention_checks: int = Field(default=0, ge=0, le=20)
    source: StudySource
    conditions: Conditions
    items: Items = Items()
    texts: Texts
    questions: tuple[SurveyQuestion, ...] = ()
    codes: Codes
    links: Links = Links()
    hosting: Hosting = Hosting()

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats(tuple(question.name for question in self.questions))
        names, items = self.conditions.names, self.items
        if self.protocol == "preference" and (len(names) < 2 or "none" in names):
            raise ValueError(
                "the preference protocol compares explanations, so it needs at least two "
                'conditions and cannot use the control "none"'
            )
        if self.protocol == "assisted-decision" and not round(items.wrong_share * items.trials):
            raise ValueError("some advice must be wrong: raise items.wrong_share")
        if self.attention_checks > items.trials:
            raise ValueError("there are more attention_checks than items.trials")
        needed = len(self.treatments) if self.conditions.assignment == "within" else 1
        counts = {"trials": items.trials}
        if self.protocol == "forward-simulation":
            counts["examples"] = items.examples
        for key in (key for key, number in counts.items() if number < needed):
            raise ValueError(f"in a within-subjects study, items.{key} must be at least {needed}")
        return self

    @property
    def treatments(self) -> list[tuple[str, ...]]:
        """What a trial can show: one condition, or in the preference protocol a pair of them."""
        names = self.conditions.names
        if self.protocol != "preference":
            return [(name,) for name in names]
        return [(one, other) for at, one in enumerate(names) for other in names[at + 1 :]]


class Recipe(DesignSection):
    """The part of a design that determines its stimuli."""

    protocol: Protocol
    seed: int
    source: StudySource
    conditions: Conditions
    items: Items

    @classmethod
    def of(cls, design: Design) -> Self:
        return cls(**{name: getattr(design, name) for name in cls.model_fields})


def title_of(condition: str) -> str:
    return (titles() | CONTROLS).get(condition, condition)


def changes(old: DesignSection, new: DesignSection) -> list[str]:
    """The keys whose values differ, apart from hosting."""
    return list(_differing(*(each.model_dump(exclude={"hosting"}) for each in (old, new))))


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in {**old, **new}:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from (f"{key}.{inner}" for inner in _differing(old[key], new[key]))
        elif old.get(key) != new.get(key):
            yield key


def _refuse_repeats(values: tuple[str, ...]) -> None:
    for value in (value for value in values if values.count(value) > 1):
        raise ValueError(f"{value!r} is given twice")
