"""From formulas as people type them to Python's syntax trees, which are read and never run."""

import ast
import keyword
import re
import unicodedata
import warnings

from banach.errors import BanachError
from banach.expressions import MAX_LENGTH

_SYMBOLS = {
    "−": "-",
    "–": "-",
    "×": "*",
    "·": "*",
    "⋅": "*",
    "∗": "*",
    "^": "**",
    "π": "pi",
    "==": "=",
    ";": ",",
}
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_OPERATORS = {r"∇\s*[·⋅]": "div", r"∇²|∇\^2|[Δ∆]": "laplacian", "∇": "grad"}
#: Marks a name, such as `lambda`, that Python's parser would take for a keyword.
_ESCAPE = "_keyword_"

#: For a text that cannot be read: a pattern that shows the likely mistake, and what to try.
_MISTAKES = (
    (r"[∂'′\\]", "write a derivative as u_t, u_xx or (a*u_x)_x, with no LaTeX"),
    (r"\|", "write |u| as abs(u)"),
    (r"[<>≤≥≠!]", "only equalities are read; for a switch, use min, max, sign or step"),
    (r"(?<![\w.])[\d.]+(?![eE][-+]?\d)[^\W\d]|[\w)]\s+\w|\)\s*[^\W_]", "write each product with *"),
)


def equalities(text: str) -> list[tuple[ast.expr, ast.expr]]:
    """The two sides of each equality in a text.

    Commas separate equalities. `u = v = 0` is two, and a bare expression equals zero.
    """
    found = []
    for statement in _split(_in_python_notation(text), ","):
        sides = [_tree(side, text) for side in _split(statement, "=")]
        if len(sides) == 1:
            sides.append(ast.Constant(0))
        found += [(side, sides[-1]) for side in sides[:-1]]
    return found


def expression(text: str) -> ast.expr:
    """The tree of one formula."""
    return _tree(_in_python_notation(text), text)


def name_of(node: ast.Name) -> str:
    """A name as the user wrote it, in the form that `normal_name` gives."""
    return node.id.removeprefix(_ESCAPE)


def normal_name(name: str) -> str:
    """A name as Python's parser gives it, which merges look-alikes such as µ and μ."""
    return unicodedata.normalize("NFKC", name)


def _in_python_notation(text: str) -> str:
    if len(text) > MAX_LENGTH:
        hint = "name its parts under `definitions`"
        raise BanachError(f"a formula has at most {MAX_LENGTH} characters", hint=hint)
    text = " ".join(text.split())
    for pattern, function in _OPERATORS.items():
        text = re.sub(rf"(?:{pattern})\s*(?=\()", function, text)
        text = re.sub(rf"(?:{pattern})\s*([^\W{_SUPERSCRIPTS}]+)", rf"{function}(\1)", text)
    text = re.sub(f"[{_SUPERSCRIPTS}]+", lambda match: f"**({normal_name(match[0])})", text)
    for symbol, plain in _SYMBOLS.items():
        text = text.replace(symbol, plain)
    text = re.sub(r"_\{(\w+)\}", r"_\1", text)
    text = re.sub(r"\)_(?=\w)", ")._", text)  # the derivative of a bracket, as an attribute
    text = re.sub(r"\band\b", ",", text)
    return re.sub(r"\w+", lambda word: _escaped(word[0]), text)


def _escaped(word: str) -> str:
    return _ESCAPE + word if keyword.iskeyword(word) else word


def _split(text: str, separator: str) -> list[str]:
    """The parts of a text between those separators that are in no bracket."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _tree(part: str, whole: str) -> ast.expr:
    try:
        if "#" not in part:  # Python would drop what follows
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(part.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    raise BanachError(f"cannot read {whole!r} as a formula", hint=_likely_mistake(whole))


def _likely_mistake(text: str) -> str:
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return "close each bracket; in YAML, put quotes round a formula that has a comma"
    for pattern, hint in _MISTAKES:
        if re.search(pattern, text):
            return hint
    return 'write it as in "u_t = 0.01*u_xx + u**2", with a formula on each side of ='
