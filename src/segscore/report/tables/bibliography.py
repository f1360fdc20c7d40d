"""The works that a methods paragraph cites, for BibTeX."""

import re
from collections.abc import Sequence

from segscore.metrics.citations import Citation

# BibTeX itself reads only ASCII.
_AS_ASCII = str.maketrans({"–": "--", "á": r"{\'a}"})


def bibtex(works: Sequence[Citation]) -> str:
    return "\n".join(map(_entry, works))


def _entry(work: Citation) -> str:
    kind, venue = ("article", "journal") if work.volume else ("inproceedings", "booktitle")
    # Braces keep the capitals of names and abbreviations from styles that would lower them.
    title = re.sub(r"(?!^[A-Z][a-z]*\b)\b\w*[A-Z]\w*", r"{\g<0>}", work.title)
    fields = {"author": " and ".join(work.authors), "title": title, venue: work.venue, "year": str(work.year)}
    fields |= {"volume": work.volume, "number": work.number, "pages": work.pages, "doi": work.doi}
    lines = [f"  {name} = {{{text.translate(_AS_ASCII)}}}," for name, text in fields.items() if text]
    return "\n".join([f"@{kind}{{{work.key},", *lines, "}", ""])
