"""A treebank's licence, where its release states it."""

import re
from collections.abc import Sequence
from pathlib import Path


def licence_beside(files: Sequence[Path]) -> str | None:
    """The "License:" line that the README of each UD treebank has. None unless all the files have one."""
    found = [_licence_in(file.parent) for file in files if "-ud-" in file.name]
    stated = [licence for licence in found if licence]
    return " and ".join(dict.fromkeys(stated)) if len(stated) == len(files) else None


def _licence_in(folder: Path) -> str | None:
    for readme in sorted(folder.glob("README*")):
        text = readme.read_text(encoding="utf-8", errors="replace") if readme.is_file() else ""
        if stated := re.search(r"^License: *(\S.*?)\s*$", text, re.MULTILINE):
            return stated[1]
    return None
