"""Mask passwords, keys and tokens. A value counts as one by its maker's prefix, or by the words that name it."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[secret]"

_I = re.IGNORECASE
_NAME = (
    r"pass(?:word|wd|phrase|code|wort)|pwd|pw|contraseña|mot de passe|secret(?:[ _-]?(?:access[ _-]?)?key)?|token"
    r"|(?:api|access|private|account|licen[cs]e|encryption|signing|auth|master|subscription)[ _-]?key|credentials?"
)
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{1,50}-----|\Z)"
    r"|(?<![\w-])(?:"
    r"sk-(?=[\w-]{0,200}\d)[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}"
    r"|(?:hf|hw|npm|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{30,}|(?:pypi|xai|pplx)-[\w-]{40,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|\d{8,10}:AA[\w-]{30,})"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{20,}",
    re.DOTALL,
)
_PLACED = re.compile(
    r"(?:://[^\s:/@]{0,100}:(?=[^\s/]{1,200}@)|\b(?:-u|--user) [\w.@-]{1,100}:|\s-u [\w.@-]{1,100}:)"
    r"(?P<value>[^\s/]{1,200}(?=@[\w\[])|[^\s/'\"]{1,200})"
    r"|(?:\bbearer|authorization['\"]?: ?['\"]?(?:basic|token)) (?P<header>(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{12,})"
    r"|\b(?:pin|cvv|cvc|security code|one-time code|otp)(?: (?:code|number))?(?: is|:|=)? ?"
    r"(?P<digits>\d{4,8}|(?<=[vc] )\d{3}|(?<=[vc] is )\d{3}|(?<=[vc]: )\d{3})\b"
    r"|(?:(?-i:\b(?:PGPASSWORD|SSHPASS|[A-Z\d_]{1,40}_(?:PASS|SALT|AUTH))=)"
    r"|\b(?:mysql|mariadb)\w{0,9}(?: [^\s|;&]{1,100}){0,8}? (?-i:-p)"
    r"|\b(?:sshpass|mongo\w{0,9}|(?:docker|podman|az|oc|registry) login)(?: [^\s|;&]{1,100}){0,8}? -p ?"
    r"|\bredis-cli(?: [^\s|;&]{1,100}){0,8}? -a )['\"]?(?P<given>(?!true\b|false\b|-)[^\s'\"]{4,200})",
    _I,
)
_OF_A_VALUE = r"(?:(?!&\w{1,40}=)[^\s'\"`,;])"
_JUDGED = 100
"""A longer value is judged by so many characters, and masked whole."""
_REST = re.compile(f"{_OF_A_VALUE}++")
_NAMED = re.compile(
    rf"(?<![a-z])(?P<name>{_NAME})(?![a-z])(?:[_-]\w{{1,20}})?['\"]?"
    r"(?P<link>(?: (?:for|to|on|of) [\w@.' -]{1,40}?)?"
    r"(?: (?:is|was|ist|es|est)(?: now| still)?:? |[ \t]*(?:[:=]|=>)[ \t]*)"
    r"| to |,? which is |[ \t]+)"
    rf"(?:(?P<quote>['\"`])(?P<quoted>[^\n]{{1,200}}?)(?P=quote)|(?P<value>{_OF_A_VALUE}{{1,{_JUDGED}}}))",
    _I,
)
_NAMED_AROUND = re.compile(
    r"(?<!\S)(?P<before>(?=\S{0,100}\d)\S{6,100})"
    r"(?= (?:as|is) (?:my|the|our|your) (?:[\w-]{1,20} )?pass(?:word|code|phrase)\b)"
    r"|\b(?:log|sign) ?(?:in|on) (?:with|as|is) \S{1,100} / (?P<after>(?=\S{0,100}\d)\S{6,100})"
    r"|\b(?:ssn|social security)\b[^\n\d]{0,20}(?P<number>\d{3}[ -]?\d\d[ -]?\d{4})\b",
    _I,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FIELD = re.compile(rf"(?:.*[ _-])?(?:{_NAME}|authorization|cookie|pin|cvv|cvc)", _I)
_CARD = re.compile(r"(?i:\b(?:card|visa|mastercard|amex)\b)[^\n\d]{0,30}(?P<value>[3-6]\d{3}(?:[ -]?\d){9,15})\b")
_HINT = re.compile(
    r"pass|pw|secret|token|key|cred|contrase|://|-u |bearer|authoriz|pin|cv[vc]|code|otp|log|sign|ssn|social|_salt"
    r"|_auth|mysql|maria|mongo|redis",
    _I,
)
_STANDS_IN = re.compile(
    r"[$%]?[{<\[(].*|\$[A-Z_][A-Z\d_]*|\$[a-z_]+|[*x.•…]+|(?:your|my|the)[_-].*|[A-Za-z_][\w.]*[(\[].*|[A-Z]+(?:_[A-Z]+)+",
    re.S,
)
_CODE = re.compile(r"[a-z_]+(?:\.[A-Za-z_]+)+|[A-Za-z]+(?:_[A-Za-z]+)+|[a-z]+(?:[A-Z][a-z]+)+|[./~].*|\w+://.*")
_SAYS_HOW_IT_IS = re.compile(
    r"\w+(?:ed|ing|ly|ble|ive|ful)|(?:in)?(?:correct|valid|secure)|wrong|right|fine|ok(?:ay)?|good|bad|weak|strong|short|long"
    r"|empty|blank|null|none|nil|true|false|str(?:ing)?|text|old|new|same|different|safe|set|reset|lost|gone|here|there"
    r"|not|secret|private|unknown|optional|mandatory|case-sensitive|forgotten|hidden|shown|stolen|what|that|this|it|password",
    _I,
)


def mask(text: str) -> str:
    """Ordinary ids, hashes and order numbers stay. Masking twice changes nothing more."""
    text = _CARD.sub(_card, _SHAPES.sub(MASK, text))
    if not _HINT.search(text):
        return text
    return _mask_named(_NAMED_AROUND.sub(_placed, _PLACED.sub(_placed, text)))


def mask_json(value: Any) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, Mapping):
        return {key: MASK if _holds_secret(key, it) else mask_json(it) for key, it in value.items()}
    return [mask_json(it) for it in value] if isinstance(value, list | tuple) else value


def _holds_secret(key: object, value: object) -> bool:
    name = _CAMEL_HUMP.sub("_", str(key)[-100:])
    # A page token is a cursor, and a number of tokens is a count.
    return isinstance(value, str) and bool(value) and bool(_FIELD.fullmatch(name)) and "page" not in name.lower()


def _masked(match: re.Match[str], group: str) -> str:
    return match.string[match.start() : match.start(group)] + MASK + match.string[match.end(group) : match.end()]


def _placed(match: re.Match[str]) -> str:
    group = match.lastgroup or "value"
    return match[0] if _STANDS_IN.fullmatch(match[group]) else _masked(match, group)


def _card(match: re.Match[str]) -> str:
    digits = [int(it) for it in reversed(match["value"]) if it.isdigit()]
    checksum = sum(digits[::2]) + sum(sum(divmod(2 * it, 10)) for it in digits[1::2])
    return match[0] if checksum % 10 else _masked(match, "value")


def _mask_named(text: str) -> str:
    kept, done, position = [], 0, 0
    while match := _NAMED.search(text, position):
        group = "quoted" if match["quoted"] else "value"
        value = match[group] if match["quoted"] else match[group].rstrip(".?:)]}") or "."
        # What was taken for a value may itself name a secret, as in "my secret password is ...".
        position = match.end("name")
        if _is_secret(value, match):
            kept += [text[done : match.start(group)], MASK]
            done = position = match.start(group) + len(value)
            if group == "value" and len(match[group]) == _JUDGED and (rest := _REST.match(text, position)):
                done = position = rest.end()
    return "".join([*kept, text[done:]])


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if _STANDS_IN.fullmatch(value) or len(value) < 4:
        return False
    is_password = match["name"].lower().startswith(("p", "con", "mot")) and "key" not in match["name"].lower()
    is_stated = match["link"].strip() not in ("", "to")
    if match["quoted"] and is_password:
        return is_stated or " " not in value
    if not match["quoted"] and _CODE.fullmatch(value):
        return False
    has_digit, has_letter = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    if not is_password:
        return " " not in value and len(value) >= (8 if is_stated else 12) and has_digit and has_letter
    if has_digit or re.search(r"\w[!@#$%^*+]+\w|[@#$%^*+]", value):
        return is_stated or (has_letter and len(value) >= 6) or (value.isdigit() and len(value) >= 6)
    # A plain word is a password where it ends the statement: "my password is sunshine", not "is too short".
    following = match.string[match.start("value") + len(value) :][:6]
    is_last = (
        not following.strip() or following[0] in ".,;&\n" or following.startswith((" and ", " so ", " btw", " but "))
    )
    return is_stated and (is_last or value.count("-") > 1) and not _SAYS_HOW_IT_IS.fullmatch(value.rstrip("!"))
