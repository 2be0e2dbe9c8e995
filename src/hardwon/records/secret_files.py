"""Mask what a tool writes to or reads from a file of secrets, such as `.env`, beside what `secrets` masks anywhere."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from hardwon.records.secrets import MASK, mask, mask_json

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
_PATH_KEY = re.compile(r"(?:path|(?<!env)(?<!env[_-])file|name|uri|src|dest|source|destination)s?$", re.IGNORECASE)
_COMMAND_KEY = re.compile(r"(?:command|cmd|script|code|input|args|argv)s?$", re.IGNORECASE)
_ASSIGNED = re.compile(r"""\b([A-Za-z_]\w{0,80}=)(?:\\?"[^"\n]*+"|'[^'\n]*+'|[^\s'"]++)""")
_SETTING = re.compile(r"""^((?: *+\d++\t)?[ \t+{\[-]*+["']?[\w.-]{1,80}+["']?[ \t]*+[=:][ \t]*+)\S.*""", re.MULTILINE)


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
