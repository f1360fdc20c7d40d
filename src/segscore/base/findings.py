"""Things noticed about the input that a user should know, returned beside the results."""

from typing import Literal

from msgspec import Struct

Severity = Literal["note", "warning", "error"]


class Finding(Struct, frozen=True):
    """One observation. `code` is stable and groups findings of a kind; `error` means a row was lost."""

    code: str
    severity: Severity
    message: str
    case: str = ""
    method: str = ""
