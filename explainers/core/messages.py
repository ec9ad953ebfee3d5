"""Messages that name a flag of the command, which a page leaves out because it has a control."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Flag:
    """The command's flag for the advice that it follows, such as "--label".

    A page says `on_page` in its place, where the control is not in plain sight.
    """

    name: str
    on_page: str = ""

    def __str__(self) -> str:
        return f" ({self.name})"


class Message(str):
    """A string with its flags in brackets, which also knows its wording without them.

    Build a longer one with `Message(first, second)`: `+` and f-strings give a plain string.

    >>> message = Message("Choose another", Flag("--label"), ".")
    >>> str(message), page_text(message)
    ('Choose another (--label).', 'Choose another.')
    """

    pieces: tuple[str | Flag, ...]

    def __new__(cls, *pieces: str | Flag) -> Self:
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.pieces = pieces
        return message


def message_of(error: Exception) -> str:
    """Like `str(error)`, but a `Message` stays one."""
    first = error.args[0] if error.args else None
    return first if isinstance(first, Message) else str(error)


def page_text(message: str) -> str:
    """The message as a page shows it, with no flags."""
    if not isinstance(message, Message):
        return message
    return "".join(
        each.on_page if isinstance(each, Flag) else page_text(each) for each in message.pieces
    )
