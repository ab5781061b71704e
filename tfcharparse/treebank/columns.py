"""The ten columns of CoNLL-U, and the others that a CoNLL-U Plus file may declare."""

from tfcharparse.errors import InputError

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
Columns = tuple[str, ...]
_KEY = "global.columns"


def declared_columns(line: str) -> Columns | None:
    """The columns that a `# global.columns = ...` line names; None for any other line."""
    if _KEY not in line or line[0] != "#":
        return None
    key, equals, value = line.partition("=")
    if key.strip("# \t") != _KEY or not equals:
        return None
    columns = tuple(name.upper() if name.upper() in COLUMNS else name for name in value.split())
    if "FORM" not in columns or len(set(columns)) < len(columns):
        raise InputError(f"{_KEY} must name FORM, and no column twice")
    return columns


def declaration(columns: Columns) -> str:
    return f"# {_KEY} = {' '.join(columns)}"


def extra_columns(columns: Columns) -> Columns:
    return tuple(name for name in columns if name not in COLUMNS)
