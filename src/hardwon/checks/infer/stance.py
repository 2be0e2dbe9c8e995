"""Tell whether the words around a mention ban it, ask for it, or do neither."""

import re
from typing import Literal

from hardwon.checks.infer.clauses import REPLY, followed_by, preceded_by

Stance = Literal["ban", "require"]

_BAN = (
    r"(?:no|not|never|don't|doesn't|shouldn't|mustn't|can't|cannot|won't|stop|quit|cease|avoid(?:s|ing)?|without|zero|0"
    r"|skip|drop|ditch|lose|cut(?: out| it out)?|omit|exclude|remove|ban|kill|nix|lay off|enough|leave (?:out|off)"
    r"|(?:refrain|abstain|stay away|keep away) from|steer clear of|get rid of|do away with|free (?:of|from)|no need for"
    r"|no longer|instead of|rather than|in place of|hates?|dislikes?|detest|loathe|despise|can(?:'t|not) (?:stand|bear)"
    r"|(?:sick|tired) of|fed up with|not a (?:big |huge )?fan of|done with|rather you didn't|spare me|knock it off)"
)
_REQUIRE = (
    r"(?:use|using|includes?|including|contains?|add|have|with|in"
    r"|as|into|prefers?|needs?|want|like|love|give me|only|just"
    r"|always|stick (?:to|with)|switch to|go back to|(?:don't|do not|never) forget|(?:should|must) be|write|be)"
)
_LINKING = (
    r"(?: (?:ever|even|again|please|you|me|to|be|allowed|with|in|as|into|of|the use|more|any|all|the|those|these|your"
    r"|an?|a single|some|kind|sort|(?:us|includ|writ|giv|mak|hav)(?:e|ing)|(?:add|send|insert|show|format|contain"
    rf"|answer|respond|reply|output|return)(?:t?ing)?|put(?:ting)?|want|like|need|see(?:ing)?|{REPLY}|anything|markdown"
    r"|damn|stupid|silly|bloody|annoying|fucking))*"
)
_OTHER_ITEMS = r"(?:(?: (?!just |only )[\w-]+){1,2}(?:,(?: or| and| nor)?| or| nor| and)){1,4}(?: any)?"
_REVERSED = r"\b(?:not|never|\w+n't|stop|why)(?: (?!and |but )[\w']+){0,4} "
_DISLIKED = (
    r" (?:(?:are|is) (?:\w+ )?(?:not (?:allowed|permitted|welcome"
    r"|ok|okay|wanted|acceptable)|banned|forbidden|prohibited"
    r"|annoying|distracting|unprofessional|off.limits|a no)"
    r"|(?:aren't|isn't) (?:allowed|permitted|ok)|(?:\w+ )?annoys? me"
    r"|drives? me \w+|(?:should|must|can|may) ?(?:not|n't"
    r"|never) (?:be|appear|show up|occur)(?: used| included| present)?"
    r"|(?:should|must) be avoided|(?:has|have) (?:got )?to go)"
)


def stance(found: re.Match[str]) -> Stance | None:
    if ban := preceded_by(found, rf"\b{_BAN}{_LINKING} "):
        doubled = preceded_by(ban, _REVERSED) and not re.match("instead|rather|in place|no |not ", ban[0], re.I)
        return None if doubled else "ban"
    if preceded_by(found, r"\bprefers? (?:[\w-]+ ){1,3}(?:to|over) ") or disliked(found):
        return "ban"
    if preceded_by(found, rf"\b{_BAN}{_LINKING}{_OTHER_ITEMS} "):
        # "No waffle, bullets please" is not a list of two bans.
        last_after_comma = preceded_by(found, ", ") and not re.search(r",| n?or | and ", found[0])
        return None if last_after_comma and not followed_by(found, r",| n?or ") else "ban"
    if wish := preceded_by(found, rf"\b{_REQUIRE}{_LINKING}:? "):
        return None if preceded_by(wish, r"\b(?:not|never|\w+n't|stop|avoid|no|without|hate)\b[^,.;]*") else "require"
    alone = preceded_by(found, r"^|^no, ") and followed_by(
        found, r",? (?:only|please|pls|always|not|instead)\b|,? ?\W*$"
    )
    return "require" if alone and not followed_by(found, r"\W*$") else None


def disliked(found: re.Match[str]) -> re.Match[str] | None:
    return followed_by(found, _DISLIKED)
