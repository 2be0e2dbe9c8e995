"""Mask passwords, keys and tokens. A value counts as one by its maker's prefix, or by the words that name it."""

import re
from collections.abc import Callable, Mapping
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
_FILE = (
    r"(?<![\w.=)\]}-])(?!(?:process|self|this|os|import\.meta|Deno|Bun)\.env\b)[\w.-]{0,100}?"
    r"(?:\.env(?![\w.-]{0,40}(?:example|sample|template|dist))(?:[.-]\w{1,30}){0,3}"
    r"|\.(?:envrc|pem|p12|npmrc|netrc|pypirc|pgpass|tfvars)|\.dev\.vars|(?:\.\w{1,20}/|\.git-)credentials"
    r"|(?:secrets?|credentials)\.(?:ya?ml|json|toml)|id_(?:rsa|ed25519))(?![\w./(\[-])"
)
_MAY_NAME_ONE = re.compile(r"\.(?:env|p[eg1y]|n[pe]|tfv|dev)|secret|credentials|id_")
# Few calls get as far as these three, and compiling them would slow every hook.
_SECRET_PATH = rf"{_FILE}\*?$"
_WRITES_ONE = rf"(?:(?<![=>-])>>? ?|\btee (?:-a )?|\bFile: |\+\+\+ )\S{{0,200}}?{_FILE}|\bsed -i.{{0,300}}?{_FILE}"
_PRINTS_ONE = (
    r"(?m)\b(?:cat|bat|type|head|tail|less|more|nl|sort|cut|e?grep|rg|sed|awk|diff|show|[jy]q|Get-Content)\s"
    rf".{{0,300}}?{_FILE}|{_FILE}.{{0,300}}?[;&|] *(?:env|printenv|set|export -p) *(?:$|[;&|])"
)
_PATH_KEY = re.compile(r"(?:path|(?<!env)(?<!env[_-])file|name|uri|src|dest|source|destination)s?$", _I)
_COMMAND_KEY = re.compile(r"(?:command|cmd|script|code|input|args|argv)s?$", _I)
_ASSIGNED = re.compile(r"""\b([A-Za-z_]\w{0,80}=)(?:\\?"[^"\n]*+"|'[^'\n]*+'|[^\s'"]++)""")
_SETTING = re.compile(r"""^((?: *+\d++\t)?[ \t+{\[-]*+["']?[\w.-]{1,80}+["']?[ \t]*+[=:][ \t]*+)\S.*""", re.MULTILINE)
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


def mask_call(arguments: Mapping[str, Any]) -> Any:
    """Whatever goes into a file of secrets is one, whether or not its name says so."""
    return mask_json(_without_contents(arguments))


def mask_result(arguments: Mapping[str, Any], result: Any) -> Any:
    return mask_json(without_secret_files(arguments, result))


def mask_error(arguments: Mapping[str, Any], error: str) -> str:
    """It may quote the file, and must still say what went wrong."""
    if _prints_secret_file(arguments):
        return mask(_without_settings(error))
    return mask(_without_values(error) if _takes_secret_file(arguments) else error)


def without_secret_files(arguments: Mapping[str, Any], result: Any) -> Any:
    """A call's result without what it read from such a file or, if a command printed one, the settings in that."""
    if _takes_secret_file(arguments):
        return _in_texts(result, lambda text: MASK)
    return _in_texts(result, _without_settings) if _prints_secret_file(arguments) else result


def _without_contents(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_contents(it) for it in value]
    if not isinstance(value, Mapping):
        return _without_settings(value) if _finds(_WRITES_ONE, value) else value
    if not any(_is_secret_path(key, it) for key, it in value.items()):
        return {key: MASK if it and _finds(_SECRET_PATH, key) else _without_contents(it) for key, it in value.items()}
    return {key: it if _PATH_KEY.search(str(key)) else _in_texts(it, lambda text: MASK) for key, it in value.items()}


def _takes_secret_file(value: Any, key: object = "") -> bool:
    if isinstance(value, Mapping):
        return any(_takes_secret_file(it, name) for name, it in value.items())
    if isinstance(value, list | tuple):
        return any(_takes_secret_file(it, key) for it in value)
    return _is_secret_path(key, value)


def _prints_secret_file(arguments: Mapping[str, Any]) -> bool:
    commands = (it for key, it in arguments.items() if _COMMAND_KEY.search(str(key)))
    lines = (" ".join(map(str, it)) if isinstance(it, list | tuple) else it for it in commands)
    is_searched = any(_finds(_SECRET_PATH, arguments.get(key)) for key in ("glob", "include"))
    return is_searched or any(_finds(_PRINTS_ONE, it) for it in lines)


def _is_secret_path(key: object, value: object) -> bool:
    return isinstance(value, str) and _finds(_SECRET_PATH, value[-200:]) and bool(_PATH_KEY.search(str(key)))


def _finds(pattern: str, value: object) -> bool:
    return isinstance(value, str) and bool(_MAY_NAME_ONE.search(value) and re.search(pattern, value))


def _in_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _in_texts(it, change) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [_in_texts(it, change) for it in value]
    return change(value) if isinstance(value, str) and value else value


def _without_values(text: str) -> str:
    return _ASSIGNED.sub(rf"\1{MASK}", text)


def _without_settings(text: str) -> str:
    return _SETTING.sub(rf"\1{MASK}", _without_values(text))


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
