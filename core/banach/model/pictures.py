"""Figures as PNG files, drawn without a screen."""

import io

from matplotlib.figure import Figure


def png(figure: Figure, dpi: int = 110) -> bytes:
    """The content of a PNG file that shows `figure`."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dpi)
    return content.getvalue()
