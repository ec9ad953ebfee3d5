"""A lesson's Markdown file, as steps made of prose, exhibits and questions, ready for a page."""

import base64
import mimetypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from explainers.core import paths
from explainers.core.command import command_line
from explainers.core.errors import DataError
from explainers.data.files.decoding import decode
from explainers.lessons.facts import with_facts

_NOTES, _GUESS = "for the instructor", "guess"
# The titles of the folded parts that the course's recap collects.
SUMMARY, READING = "in short", "further reading"
_HEADING = re.compile(r"(#{1,3})\s+(.*?)[\s#]*")
_EXHIBIT = re.compile(r"!\[(.*)\]\(exhibit:\s*(.*?)\s*\)\s*")
_OPTION = re.compile(r"[-*+]\s+\[\s*([xX]?)\s*\]\s+(.*)")
_CODE = r"```.*?```|`[^`\n]*`"
# Each way to write a picture, as what comes before its address, and the address.
_PICTURES = (
    r"(!\[[^\]]*\]\(\s*<)([^>\n]+)",
    r"""(!\[[^\]]*\]\(\s*)((?:\\.|\([^()\n]*\)|[^()\\\n])+?)(?=\s*\)|\s+["'])""",
    r"""(<img\s[^>]*?src=")([^"]+)""",
    r"""(<img\s[^>]*?src=')([^']+)""",
)
_PICTURE = re.compile("|".join([_CODE, *_PICTURES]), re.S)
_ELSEWHERE = re.compile(r"\w+:|/")
_COMMAND = re.compile(r"^sidelight(?= )", re.M)


@dataclass(frozen=True)
class Option:
    text: str
    is_right: bool
    feedback: str


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[Option, ...]

    @property
    def is_poll(self) -> bool:
        """It asks for an opinion, so every one of its options is marked."""
        return len(self.options) > 1 and all(option.is_right for option in self.options)

    def chosen(self, written: str | None) -> int | None:
        """The option whose number a link holds, if it holds one."""
        return next((n for n in range(len(self.options)) if str(n) == written), None)


@dataclass(frozen=True)
class Exhibit:
    name: str
    caption: str


@dataclass(frozen=True)
class Aside:
    """Folded away until it is asked for, as a formula is."""

    title: str
    text: str


Block: TypeAlias = str | Question | Exhibit | Aside
_Lines: TypeAlias = list[tuple[int, str]]


@dataclass(frozen=True)
class Step:
    title: str
    blocks: tuple[Block, ...]

    @property
    def is_guess(self) -> bool:
        """A guess gets its feedback later, where a step says `{{guess}}`."""
        return self.title.casefold() == _GUESS

    def questions(self, number: int) -> dict[str, Question]:
        """By the names that their answers have in a link, if this is step `number`."""
        placed = enumerate(self.blocks)
        return {f"q{number}.{at}": block for at, block in placed if isinstance(block, Question)}


@dataclass(frozen=True)
class Lesson:
    title: str
    idea: str
    steps: tuple[Step, ...]
    notes: str
    folder: Path

    @property
    def questions(self) -> dict[str, Question]:
        numbered = enumerate(self.steps, start=1)
        return {name: q for n, step in numbered for name, q in step.questions(n).items()}

    def folded(self, title: str) -> str:
        """The text of all the folded parts with this title."""
        blocks = (block for step in self.steps for block in step.blocks)
        asides = (b for b in blocks if isinstance(b, Aside) and b.title.casefold() == title)
        return "\n\n".join(aside.text for aside in asides)


def lesson_files() -> dict[str, Path]:
    """By the name in their links, in order. A lecturer's own file replaces ours of that name."""
    folders = (paths.app_folder() / "assets" / "lessons", paths.home() / "lessons")
    files = (file for folder in folders for file in folder.glob("*.[mM][dD]"))
    named = {re.sub(r"^\d+[-_ ]", "", f.stem): f for f in files if not f.name.startswith(".")}

    def place(file: Path) -> tuple[float, str]:
        number = re.match(r"\d+", file.stem)
        return float(number[0] if number else "inf"), file.stem

    return dict(sorted(named.items(), key=lambda item: place(item[1])))


def read_lesson(path: Path) -> Lesson:
    try:
        return _parse(path, path.read_bytes())
    except OSError as error:
        raise DataError(f"{path.name} cannot be read: {error.strerror}.") from error


@lru_cache(maxsize=100)
def _parse(path: Path, content: bytes) -> Lesson:
    file = path.name
    text = decode(file, content).text
    title, idea, notes = "", "", ""
    steps: list[tuple[str, list[Block]]] = []
    for level, heading, lines in _sections(text):
        if level == 1 and not title:
            title, idea = heading, _joined(lines)
        elif heading.casefold() == _NOTES or (notes and level == 3):
            notes += (f"\n\n**{heading}**\n\n" if level == 3 else "") + _joined(lines) + "\n"
        elif level == 3 and steps:
            # Only prose is folded away. A question or an exhibit after it is the step's again.
            blocks = list(_blocks(file, lines))
            folded = str(blocks.pop(0)) if blocks and isinstance(blocks[0], str) else ""
            steps[-1][1].extend([Aside(heading, folded), *blocks] if folded else blocks)
        else:
            steps.append((heading, list(_blocks(file, lines))))
    if not title or not steps:
        raise DataError(f"{file} needs a title, as “# Title”, and a step, as “## Step”.")
    whole = tuple(Step(name, tuple(blocks)) for name, blocks in steps)
    return Lesson(title, idea, whole, notes, path.parent)


def _sections(text: str) -> list[tuple[int, str, _Lines]]:
    """Lines inside a code fence are numbered 0, since nothing in them is markup of ours."""
    sections: list[tuple[int, str, _Lines]] = []
    is_code = False
    for number, line in enumerate(text.split("\n"), start=1):
        is_code ^= line.lstrip().startswith("```")
        if not is_code and (heading := _HEADING.fullmatch(line.strip())):
            sections.append((len(heading[1]), heading[2], []))
        elif sections:
            sections[-1][2].append((0 if is_code else number, line.rstrip()))
    return sections


def _blocks(file: str, lines: _Lines) -> Iterator[Block]:
    prose: _Lines = []
    while lines:
        number, line = lines[0]
        if number and (exhibit := _EXHIBIT.fullmatch(line.strip())):
            yield from filter(None, [_joined(prose)])
            yield Exhibit(exhibit[2], exhibit[1])
            prose, lines = [], lines[1:]
        elif number and _OPTION.fullmatch(line.strip()):
            before, _, asked = _joined(prose).rpartition("\n\n")
            options, lines = _options(lines)
            if not asked or not any(option.is_right for option in options):
                raise DataError(
                    f"{file}, line {number}: options need a question above them, and the right "
                    "one marked as “- [x]”. For a poll, mark them all."
                )
            yield from filter(None, [before])
            yield Question(" ".join(asked.split()), options)
            prose = []
        else:
            prose, lines = [*prose, lines[0]], lines[1:]
    yield from filter(None, [_joined(prose)])


def _options(lines: _Lines) -> tuple[tuple[Option, ...], _Lines]:
    """The options at the start of these lines, each with its indented feedback; and the rest."""
    found: list[tuple[re.Match[str], list[str]]] = []
    used = 0
    for _, line in lines:
        if option := _OPTION.fullmatch(line.strip()):
            found.append((option, []))
        elif line[:1].strip():
            break
        else:
            found[-1][1].extend(line.split())
        used += 1
    return tuple(Option(m[2], bool(m[1]), " ".join(words)) for m, words in found), lines[used:]


def _joined(lines: _Lines) -> str:
    return "\n".join(line for _, line in lines).strip()


def for_page(markdown: str, folder: Path, report: Callable[[DataError], None]) -> str:
    """With its figures, the pictures beside its file, and commands that run on this machine.

    A missing picture goes to `report`, so that the text around it is not lost.
    """

    def picture(match: re.Match[str]) -> str:
        if not match.lastindex:
            return _COMMAND.sub(lambda _: command_line(), match[0])
        before, address = match.group(match.lastindex - 1, match.lastindex)
        if _ELSEWHERE.match(address):
            return match[0]
        path = folder / unquote(re.sub(r"\\([()])", r"\1", address))
        kind = mimetypes.guess_type(path.name)[0] or ""
        if not (kind.startswith("image/") and path.is_file()):
            report(DataError(f"There is no picture {address} beside this lesson's file."))
            return match[0]
        return f"{before}data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"

    return _PICTURE.sub(picture, with_facts(markdown))
