"""Users' text, kept as text in a CSV cell and in a file's name."""

import re
import sys

_FORMULA = r"'*[=+\-@]"


def guard_cell(value: object) -> object:
    """A spreadsheet would run a cell that starts with = + - or @ as a formula. An apostrophe keeps it text."""
    is_risky = isinstance(value, str) and re.match(_FORMULA, value) and not re.fullmatch(r"-O\w", value)
    return f"'{value}" if is_risky else value


def unguard_cell(text: str) -> str:
    return text[1:] if re.match(f"'{_FORMULA}", text) else text


def file_name(text: str) -> str:
    """Percent-encodes what a file system or a command would take for more than a name."""
    unsafe = r'^[.\-]|[/\\%:*?"<>|]' + ("" if sys.getfilesystemencoding() == "utf-8" else "|[^ -~]")
    return re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
