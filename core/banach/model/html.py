"""The small tables by which a model and its score show themselves in a notebook."""

from collections.abc import Iterable
from html import escape


def html_table(title: str, rows: Iterable[tuple[str, object]], notes: Iterable[str] = ()) -> str:
    """A table of headings and values, with notes below it. All text is escaped."""
    lines = ["<table>", f"<caption>{escape(title)}</caption>"]
    for heading, value in rows:
        text = f"{value:.3g}" if isinstance(value, float) else str(value)
        lines.append(f"<tr><th>{escape(heading)}</th><td>{escape(text)}</td></tr>")
    lines.append("</table>")
    lines += [f"<p>{escape(note)}</p>" for note in notes]
    return "\n".join(lines)
