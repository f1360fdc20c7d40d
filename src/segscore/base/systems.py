"""The operating system, where it changes what segscore must do. Functions, so that one system can test for all."""

import sys


def is_windows() -> bool:
    return sys.platform == "win32"


def ignores_letter_case() -> bool:
    """Whether `A.csv` and `a.csv` are usually the same file."""
    return is_windows() or sys.platform == "darwin"
