"""Agreement between raters, their consensus and their range."""
