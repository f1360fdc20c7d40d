"""What the page needs for a review on screen."""

from segscore.report.run_title import settings_digest
from segscore.report.subject import Subject


def review_data(subject: Subject) -> dict[str, object] | None:
    """Each row's `contour_id`. A region has none, nor has a row without a verdict."""
    if not subject.qa:
        return None
    scores = subject.scores
    verdicts = (subject.qa.get(scores.key(row)) if is_whole else None for row, is_whole in enumerate(scores.whole))
    return {"settings": settings_digest(subject.run), "ids": [own and own["contour_id"] for own in verdicts]}
