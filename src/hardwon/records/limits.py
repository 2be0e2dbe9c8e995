"""The stated limits on input."""

MAX_TEXT = 250_000
"""Characters in a memory, task, reply, answer, query, workflow or message."""
MAX_LESSON = 2_000
MAX_NAME = 255
"""Characters in a tenant, agent, user, session, tag, reference or other name."""
MAX_TAGS = 64
MAX_JSON = 1_000_000
"""Characters in metadata or a tool step, written as JSON."""
MAX_DEPTH = 32
MAX_STEPS = 1_000
BRIEFING_TOKENS = 800
MAX_PER_MESSAGE = 50
"""Rules, and facts, learned from one message."""
