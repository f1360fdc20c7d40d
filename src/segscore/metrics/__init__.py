"""Every metric, declared once as a short reduction of a pair."""
