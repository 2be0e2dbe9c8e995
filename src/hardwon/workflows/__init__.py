"""Named procedures with numbered versions."""
