"""Pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module


def docstring(module: str) -> str:
    """What a module of segscore says beneath its first line."""
    _, _, text = (import_module(f"segscore.{module.removeprefix('segscore.')}").__doc__ or "").partition("\n\n")
    if not text:
        raise ValueError(f"The docstring of {module} has only a first line, but the manual shows the rest of it.")
    return text.strip()


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def as_text(plain: str) -> str:
    """Plain text, such as a command's help, in which no sign is markup. Options are set as code."""
    escaped = re.sub(r"([*_<\[\]])", r"\\\1", plain)
    return re.sub(r"--[a-z-]+", r"`\g<0>`", escaped)


def definition(term: str, *paragraphs: str) -> str:
    return f"{term}\n: " + "\n\n  ".join(" ".join(paragraph.split()) for paragraph in paragraphs if paragraph)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |" for cells in lines)


def blocks(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part)
