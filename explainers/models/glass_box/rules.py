"""Rules over words, such as `food or (about and everything)`: their grammar and their meaning."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NoReturn, TypeAlias

import numpy as np

from explainers.core import limits
from explainers.core.arrays import Masks
from explainers.core.errors import ModelError
from explainers.core.prose import quoted
from explainers.maskers.tokens import WORD, word_key

_TOKEN = re.compile(r"""[()]|"[^"]*"|“[^”]*”|&&?|\|\|?|!|[^\s()&|!]+""")
_OPERATORS = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}


@dataclass(frozen=True)
class Clause:
    operator: Literal["and", "or", "not"]
    operands: tuple["Expression", ...]


# A bare string says that this word is present.
Expression: TypeAlias = str | Clause


def words_of(expression: Expression) -> list[str]:
    if isinstance(expression, str):
        return [expression]
    return list(dict.fromkeys(w for operand in expression.operands for w in words_of(operand)))


def holds(expression: Expression, present: Callable[[str], Masks]) -> Masks:
    """The rule's truth in each sample, given the samples in which each word is present."""
    if isinstance(expression, str):
        return present(expression)
    operands = [holds(operand, present) for operand in expression.operands]
    if expression.operator == "not":
        return ~operands[0]
    combine = np.logical_and if expression.operator == "and" else np.logical_or
    return np.asarray(combine.reduce(operands))


def point_at(source: str, offset: int, problem: str) -> ModelError:
    """An error that shows the faulty line, with a caret under the fault."""
    start = source.rfind("\n", 0, offset) + 1
    line = source[start:].partition("\n")[0].replace("\t", " ")
    column = offset - start
    cut = max(0, column - 50)
    where = f" on line {source.count(chr(10), 0, offset) + 1}" if "\n" in source.strip() else ""
    return ModelError(f"{problem}{where}:\n{line[cut : cut + 80]}\n{' ' * (column - cut)}^")


def not_one_word(written: str) -> str:
    pieces = WORD.findall(written)
    reading = f"; this reads as {quoted(pieces)}" if len(pieces) > 1 else ", without punctuation"
    return f"Expected a single word here{reading}"


def parse_rule(source: str) -> Expression:
    """`not` binds tightest, then `and`, then `or`. Nothing in a rule is ever run as code."""
    return _Parser(source).rule()


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = [(match[0], match.start()) for match in _TOKEN.finditer(source)]
        self._tokens.append(("", len(source.rstrip())))
        self._next = 0

    def rule(self) -> Expression:
        expression = self._joined("or", 0)
        if self._peek() == ")":
            self._fail("This bracket closes nothing")
        if self._peek():
            self._fail("Expected “and” or “or” here")
        return expression

    def _joined(self, operator: Literal["and", "or"], depth: int) -> Expression:
        operands = []
        while True:
            operands.append(self._joined("and", depth) if operator == "or" else self._single(depth))
            if self._peek() != operator:
                return operands[0] if len(operands) == 1 else Clause(operator, tuple(operands))
            self._next += 1

    def _single(self, depth: int) -> Expression:
        token, opening = self._peek(), self._next
        if depth > limits.MAX_RULE_DEPTH:
            self._fail(f"The rule is nested more than {limits.MAX_RULE_DEPTH} deep")
        if token in ("and", "or"):
            self._fail(f'Expected a word here (to mean the word itself, write "{token}")')
        if token in ("", ")"):
            self._fail("Expected a word here")
        word = token[1:-1] if token[0] in '"“' and token[-1] in '"”' else token
        if token not in ("not", "(") and not WORD.fullmatch(word):
            self._fail(not_one_word(word))
        self._next += 1
        if token == "not":
            return Clause("not", (self._single(depth + 1),))
        if token != "(":
            return word_key(word)
        inner = self._joined("or", depth + 1)
        if not self._peek():
            self._next = opening
            self._fail("This bracket is never closed")
        if self._peek() != ")":
            self._fail("Expected “and”, “or” or a closing bracket here")
        self._next += 1
        return inner

    def _peek(self) -> str:
        token = self._tokens[self._next][0]
        return _OPERATORS.get(token, token.lower())

    def _fail(self, problem: str) -> NoReturn:
        raise point_at(self._source, self._tokens[self._next][1], problem)
