"""Reading study files, and writing them without losing their comments."""

import re
import secrets
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any, get_args

import tomlkit
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from explainers.core.errors import DataError, unknown
from explainers.core.paths import asset
from explainers.data.files.decoding import decode
from explainers.models.neural.loading import is_installed
from explainers.study.design import ENDINGS, FORMAT, PROTOCOLS, Design
from explainers.study.errors import DesignProblem, InvalidDesign, StudyError

# One for each protocol, one that compares forms of explanation, and the MAIRE paper's own study.
EXAMPLES = (*PROTOCOLS, "forms", "maire")

# Leaves out characters that are easy to confuse, such as O and 0.
_CODE_LETTERS = "ACDEFHJKLMNPRTUVWXY34679"
_PATTERNS: dict[str, str] = {
    "name": "use letters, digits and _, and start with a letter",
    "language": "use a language code, such as de or pt-BR",
    "id_parameter": "use the parameter's name alone, such as workerId",
    **dict.fromkeys(map(str, ENDINGS), "a link starts with https:// and has no spaces"),
}


def read_text(path: Path) -> str:
    """A guessed encoding is refused, since it could garble a consent form unnoticed."""
    try:
        text, _, doubts = decode(path.name, path.read_bytes())
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}.") from error
    except DataError as error:
        raise StudyError(f"{path.name} is not UTF-8. Save it as UTF-8.") from error
    if doubts:
        line = [each.isascii() for each in text.split("\n")].index(False) + 1
        raise StudyError(f"{path.name}, line {line}, is not UTF-8. Save it as UTF-8.")
    return text


def parse(text: str, name: str) -> Design:
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise StudyError(f"{name} is not valid TOML: {error}.{_hint(text, error)}") from error
    if isinstance(number := content.get("format"), int) and number > FORMAT:
        raise StudyError(
            f"{name} has format {number}, and this Sidelight reads formats up to {FORMAT}. "
            "Upgrade Sidelight to open it."
        )
    return validated(content, name)


def validated(content: Mapping[str, Any], name: str) -> Design:
    try:
        return Design.model_validate(content)
    except ValidationError as error:
        # A misspelt key is reported as both unknown and missing. The first is more helpful.
        problems = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InvalidDesign(name, list(map(_described, problems))) from error


def example(name: str) -> str:
    """The text of an example study, with new random completion codes."""
    if name not in EXAMPLES:
        raise StudyError(unknown("example", name, EXAMPLES))
    text = asset(f"studies/{name}.toml")
    content = parse(text, name).model_dump()
    content["codes"] = {
        ending: "".join(secrets.choice(_CODE_LETTERS) for _ in range(8)) for ending in ENDINGS
    }
    methods = content["conditions"]["methods"]
    content["conditions"]["methods"] = [m for m in methods if m != "l2x" or is_installed()]
    return edited(text, validated(content, name))


def edited(text: str, design: Design) -> str:
    """The file's text, updated to match `design`. Comments and unchanged keys stay in place."""
    document = tomlkit.parse(text)
    old, new = parse(text, "the file").model_dump(), design.model_dump()
    if old != new:
        document["format"] = FORMAT
    if old.pop("questions") != new.pop("questions"):
        asked = [question.model_dump(exclude_defaults=True) for question in design.questions]
        document.pop("questions", None)
        document.update({"questions": asked} if asked else {})
    _update(document, old, new)
    return tomlkit.dumps(document)


def _update(
    table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any], is_prose: bool = True
) -> None:
    """Prose is stripped as it is read, so it may have lines of its own. A prompt must be exact."""
    for key in old.keys() - new.keys():
        table.pop(key, None)
    for key, value in new.items():
        if key in old and value == old[key]:
            continue
        if isinstance(value, dict):
            if key not in table:
                table[key] = {}
            _update(table[key], old.get(key, {}), value, is_prose and key != "source")
        elif is_prose and isinstance(value, str) and "\n" in value:
            table[key] = tomlkit.string(f"\n{value}\n", multiline=True)
        else:
            table[key] = value


def _hint(text: str, error: Exception) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    if re.search("[“”„\u2018’]", line):
        return ' Write straight quotation marks, ", around a value.'
    if "\\" in line:
        return " Write a path with / in place of \\."
    return " That line has a no-break space." if "\xa0" in line else ""


def _described(problem: ErrorDetails) -> DesignProblem:
    steps, kind = problem["loc"], problem["type"]
    where = ".".join(str(step + 1 if isinstance(step, int) else step) for step in steps)
    if kind == "extra_forbidden":
        table: Any = Design
        for step in (step for step in steps[:-1] if isinstance(step, str)):
            annotation = table.model_fields[step].annotation
            table = next(iter(get_args(annotation)), annotation)
        place = f"{where.rpartition('.')[0]} " if len(steps) > 1 else ""
        return DesignProblem("", unknown(f"{place}key", steps[-1], table.model_fields))
    if kind == "missing":
        return DesignProblem(where, " is missing.")
    if kind == "string_too_short":
        return DesignProblem(where, " is empty.")
    if kind == "value_error":
        cause = str(problem["ctx"]["error"]).rstrip(".")
        return DesignProblem(where, f": {cause}." if where else f"{cause}.")
    wanted = _PATTERNS[str(steps[-1])] if kind == "string_pattern_mismatch" else problem["msg"]
    return DesignProblem(where, f" is {problem['input']!r}: {wanted.replace('Input', 'it')}.")
