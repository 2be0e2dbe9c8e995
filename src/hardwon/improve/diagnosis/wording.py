"""Name a sign of trouble, and word the lesson that might prevent it."""

import re

from hardwon.improve.diagnosis.runs import SAME_CALL, SAME_FAILURE, Sign
from hardwon.improve.diagnosis.sightings import SAME_MESSAGE, SAME_REPLY

_LONGEST_QUOTED = 200
_ONE_WORD = re.compile(r"\w[\w.-]*")
"""In backticks such a name gives a check. One with a space would be read as a command, which no call could satisfy."""
_LOOPS = {
    SAME_CALL: (
        "{} is called again and again, with the same arguments and result",
        "Do not call {} again with the same arguments: use the result that you have.",
    ),
    SAME_FAILURE: (
        "{} is tried again and again, and fails in the same way",
        "If {} fails twice in the same way, stop calling it, and tell the user what stands in the way.",
    ),
    SAME_REPLY: (
        "The same reply is given twice in a row",
        "Never give the same reply twice in a row. If it did not help, try another way or ask what is missing.",
    ),
    SAME_MESSAGE: (
        "The user has to say the same thing again",
        "Deal with every part of a message, and say so when there is a part that you cannot do.",
    ),
}


def title_of(sign: Sign) -> str:
    match sign.kind:
        case "error":
            return f"{sign.tool} fails: {sign.detail}"
        case "ending":
            return f"The run ends early: {sign.detail}"
        case "loop":
            return _LOOPS[sign.detail][0].format(sign.tool)
        case "missing_step":
            return f"{sign.tool} is called with no {sign.detail} before it"
        case "empty_result":
            return f"{sign.tool} returns nothing"


def lesson_for(sign: Sign, *, quote: bool) -> str:
    """Without `quote`, it holds no word of the error."""
    match sign.kind:
        case "error" if quote:
            error = sign.detail[:_LONGEST_QUOTED].replace('"', "'")
            return f'Before you call {sign.tool}, check the arguments so that it does not fail with "{error}".'
        case "error":
            return f"If {sign.tool} returns an error, read it and mend the arguments. Do not say that it worked."
        case "ending":
            return "Plan the fewest steps that will do, and if you cannot finish, say what is done and what is not."
        case "loop":
            return _LOOPS[sign.detail][1].format(sign.tool)
        case "missing_step" if all(_ONE_WORD.fullmatch(it or "") for it in (sign.detail, sign.tool)):
            return f"Call `{sign.detail}` before calling `{sign.tool}`."
        case "missing_step":
            return f"Call {sign.detail} before you call {sign.tool}."
        case "empty_result":
            return f"If {sign.tool} returns nothing, check its arguments or try another way. Never make up a result."
