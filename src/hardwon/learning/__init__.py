"""The learning loop: briefing, feedback, lessons, checks, suggestion and hold-outs."""
