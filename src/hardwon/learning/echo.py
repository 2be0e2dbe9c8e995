"""Keep only the user's own words of a message, so that a lesson never gains support from its own echo."""

import re

from hardwon.learning import wording

# "Stop printing <tool_call> tags" speaks of a tag, and opens nothing.
_MENTION = re.compile(r"(?:(?<=\w )|(?<=\w `))<[\w-]{1,40}>(?=`? (?:tag|element|block)s?\b)", re.IGNORECASE)
_BRIEFING = re.compile(f"{wording.OPEN}.*?(?:{wording.CLOSE}|\\Z)", re.DOTALL)
_OTHERS = "system|developer|assistant|agent|ai|bot|tool|function"
_PARTS = "prompt|message|result|output|call|response"
_TAGGED = re.compile(
    rf"<((?:{_OTHERS}|document)(?:s|[_-][a-z_-]{{1,20}}|(?:{_PARTS})s?)?)\b[^<>]{{0,200}}>.*?(?:</\1>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_SPEAKER = re.compile(
    rf"^[ \t#*\[]{{0,8}}(user|human|customer|(?:{_OTHERS})(?:[ _](?:{_PARTS}))?)"
    r"(?: ?\([^()\n]{0,60}\))?(?:\*{0,2}:\*{0,2}|\]:?)",
    re.IGNORECASE | re.MULTILINE,
)
_USER = ("user", "human", "customer")


def own_words(message: str) -> str:
    """Drop briefings and, where the message is a pasted transcript, every turn that is not the user's."""
    # No message holds NUL, so it can stand in for the bracket of a tag that is only mentioned.
    masked = _MENTION.sub(lambda tag: tag.group().replace("<", "\0"), message)
    before, *turns = _SPEAKER.split(_TAGGED.sub("\n", _BRIEFING.sub("\n", masked)).replace("\0", "<"))
    spoken = [words for speaker, words in zip(turns[::2], turns[1::2], strict=True) if speaker.lower() in _USER]
    return "\n".join([before, *spoken]).strip()
