"""What the text in a table's cell can mean."""

import re

NUMBER = re.compile(
    r"[-+]?(\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE | re.ASCII
)
#: The words for a missing number, in lower case, with the errors that spreadsheets show.
MISSING = frozenset(
    {"nan", "-nan", "na", "<na>", "n/a", "null", "none"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
#: A number with a unit, a currency or separators. A column of these is no column of categories.
DECORATED_NUMBER = re.compile(
    r"[<>~≈=']?\s*[-+(]?\s*[$€£¥]?\s*-?\.?\d[\d.,'’\s]*(e[-+]?\d+)?"
    r"([-)%$€£¥°]|\s[^\d\s]\S{0,7}|°[CF]|[kcmµun]?(m|g|s|pa|hz|n)|m/s)?",
    re.IGNORECASE,
)
SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average):?", re.IGNORECASE)
COMMENT = re.compile(r"\s*[#%]+(\s|$)")

_CASE = "case|run|sample|design|file|sim|simulation|specimen|station|trial|experiment|row"
#: The headers of columns that name cases.
CASE_HEADER = re.compile(
    rf"id|name|index|idx|no\.?|nr\.?|#|({_CASE})[ _-]?(id|name|index|no\.?|nr\.?|number|#)?",
    re.IGNORECASE,
)

_BASE_UNIT = (
    r"([kMGcmµμun]?(m|g|s|K|Pa|N|J|W|V|A|Hz|mol|bar|rad|l|L)|°[CF]?|deg\w*|h|min|psi|ft|in)"
)
_POWER = r"(\^?-?\d|[²³])?"
#: Common units. They are needed only where no brackets show that something is a unit.
UNIT = re.compile(rf"[-%1]|(1|{_BASE_UNIT}{_POWER})([ */·.]{_BASE_UNIT}{_POWER})*")

_WITH_UNITS = re.compile(r"(?P<name>.*?\S)(?P<gap>\s*)(\((?P<round>.+)\)|\[(?P<square>[^\[]+)\])")
#: A spreadsheet runs such text as a formula, and this reader takes it for a comment or a total.
_NOT_LITERAL = re.compile(rf"'*([=+\-@\s]|[#%]+(\s|$)|({SUMMARY.pattern})$)", re.IGNORECASE)


def name_and_units(header: str) -> tuple[str, str]:
    """`x (m)` and `x [m]` as ("x", "m"). In `f(x)`, `u[3]` and `u (t=1)` there are no units."""
    match = _WITH_UNITS.fullmatch(header)
    if match is None:
        return header, ""
    units = (match["round"] or match["square"]).strip()
    if not match["gap"] and NUMBER.fullmatch(units):
        return header, ""
    if match["round"] and ("=" in units or not (match["gap"] or UNIT.fullmatch(units))):
        return header, ""
    return match["name"], units


def as_literal(text: str) -> str:
    """`text` with an apostrophe before it, if it would otherwise not be taken as plain text."""
    return f"'{text}" if _NOT_LITERAL.match(text) else text


def from_literal(cell: str) -> str:
    """The text that `as_literal` was given."""
    return cell[1:] if cell.startswith("'") and _NOT_LITERAL.match(cell) else cell
