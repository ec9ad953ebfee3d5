"""A lesson's Markdown, made ready for a page."""

import base64
import mimetypes
import re
from pathlib import Path
from urllib.parse import unquote

from explainers.core.command import command_line
from explainers.core.errors import DataError
from explainers.lessons.facts import with_facts

_CODE = r"```.*?```|`[^`\n]*`"
# A picture's address in Markdown or in HTML, unless it has a scheme or starts at the root.
_PICTURE = re.compile(
    rf"""{_CODE}|(!\[[^\]]*\]\(<?|<img\s[^>]*?src=["'])(?!\w+:|/)([^)"'>]+?)(?=>?\)|\s+"|["'])""",
    re.S,
)
_COMMAND = re.compile(r"^sidelight(?= )", re.M)


def for_page(markdown: str, folder: Path) -> str:
    """With its figures, the pictures beside its file, and commands that run on this machine."""

    def picture(match: re.Match[str]) -> str:
        if not match[2]:
            return _COMMAND.sub(lambda _: command_line(), match[0])
        path = folder / unquote(match[2])
        kind = mimetypes.guess_type(path.name)[0] or ""
        if not (kind.startswith("image/") and path.is_file()):
            raise DataError(f"There is no picture {match[2]} beside this lesson's file.")
        return f"{match[1]}data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"

    return _PICTURE.sub(picture, with_facts(markdown))
