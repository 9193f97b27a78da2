"""Tells the site's API reference which names a package's `__init__.pyi` exports.

The packages make their `__all__` when they are imported, so a reader of the source cannot see it.
"""

from typing import Any

import griffe


class LazyExports(griffe.Extension):
    def on_module(self, *, mod: griffe.Module, **_: Any) -> None:
        if "lazy_loader" in mod.imports:
            mod.exports = [name for name in mod.imports if name != "lazy_loader"]
