"""Hold Claude Code and Codex to what their user has said, through their hooks.

`hook`, `places`, `journal`, `in_force` and `guard` run around every tool call, so they import nothing that is slow.
"""
