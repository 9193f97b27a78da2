"""The plain data by which stages name the laws that they obey, and laws name their examples."""

from collections.abc import Mapping
from typing import Any, TypeAlias

#: A law as a spec would name it: its kind, or a mapping of its kind and settings.
Claim: TypeAlias = str | Mapping[str, Any]

#: One example that a law is tested on. It is plain data, so that a command can replay it.
Case: TypeAlias = Mapping[str, Any]
