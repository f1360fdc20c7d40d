"""When two spellings name the same structure."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=8192)
def name_key(name: str) -> str:
    """The name without letter case and separators. A separator between two digits is kept."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    folded = re.sub(r"(?<=\d)[\s_.\-]+(?=\d)", "/", folded)
    return re.sub(r"[\s_.\-]+", "", folded) or folded


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `case2` before `case10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
