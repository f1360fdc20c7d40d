"""What the case viewer and the figures of a case show."""
