"""Parse a shell script into the simple commands that it would run."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SCRIPT = 1_000_000
_MAX_DEPTH = 200
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")


class Command(NamedTuple):
    words: tuple[str, ...]
    """Without their quotes."""
    variables: tuple[str, ...] = ()
    """NAME=value, as set before it or exported earlier."""
    folder: str = "."
    stdin: str = ""
    """A here-document."""
    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    appends: bool = False
    is_piped_into: bool = False


class _Shell:
    def __init__(self, folder: str, variables: tuple[str, ...] = ()) -> None:
        self.folder, self.variables = folder, variables


def parse(script: str, folder: str = ".", variables: tuple[str, ...] = ()) -> list[Command]:
    """In the order of running. What does not parse is passed over."""
    from tree_sitter import Parser

    if len(script) > MAX_SCRIPT:
        return []
    tree = Parser(_bash()).parse(script.encode(errors="replace"))
    return list(_commands(tree.root_node, _Shell(folder, variables), 0))


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _commands(node: "Node", shell: _Shell, depth: int) -> Iterator[Command]:
    if depth > _MAX_DEPTH or node.type in ("ERROR", "function_definition"):
        return
    if node.type == "command":
        yield from _simple(node, shell, depth)
    elif node.type == "redirected_statement":
        yield from _redirected(node, shell, depth)
    else:
        if node.type == "declaration_command":
            shell.variables += tuple(_word(it) for it in node.children if it.type == "variable_assignment")
        inner = _Shell(shell.folder, shell.variables) if node.type in _OWN_SHELL else shell
        for child in _in_order(node):
            yield from _commands(child, inner, depth + 1)


def _in_order(node: "Node") -> list["Node"]:
    """A chain of && nests to the left, as deep as it is long."""
    later: list[Node] = []
    while node.type == "list" and node.named_children:
        node, *rest = node.named_children
        later += reversed(rest)
    return [node, *reversed(later)] if later else node.named_children


def _simple(node: "Node", shell: _Shell, depth: int) -> Iterator[Command]:
    for child in node.named_children:
        yield from _commands(child, shell, depth + 1)
    words = tuple(map(_word, [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]))
    own = tuple(_word(it) for it in node.children if it.type == "variable_assignment")
    statement = node.parent if node.parent and node.parent.type == "redirected_statement" else node
    piped = statement.prev_sibling is not None and statement.prev_sibling.type in ("|", "|&")
    yield Command(words, shell.variables + own, shell.folder, is_piped_into=piped)
    if words[:1] in (("cd",), ("pushd",)):
        shell.folder = posixpath.normpath(posixpath.join(shell.folder, words[-1])) if words[1:] else "/~"
    elif depth < _MAX_DEPTH and (script := _script_of(words)):
        yield from parse(script, shell.folder, shell.variables + own)


def _script_of(words: tuple[str, ...]) -> str | None:
    if words[:1] == ("eval",):
        return " ".join(word for word in words[1:] if word != "eval")
    start = next((at for at, word in enumerate(words[:3]) if posixpath.basename(word) in _SHELLS), None)
    if start is None or (start and words[0] not in ("sudo", "env", "timeout", "xargs", "nohup")):
        return None
    return next((words[at + 1] for at in range(start, len(words) - 1) if re.fullmatch(r"-\w*c", words[at])), None)


def _redirected(node: "Node", shell: _Shell, depth: int) -> Iterator[Command]:
    """The grammar hangs a redirection on a whole list, and what follows a here-document's opening on that."""
    body = node.child_by_field_name("body")
    *before, last = (list(_commands(body, shell, depth + 1)) if body else []) or [Command((), folder=shell.folder)]
    redirects, after = node.children_by_field_name("redirect"), []
    for redirect in redirects:
        if redirect.type == "heredoc_redirect":
            redirects += redirect.children_by_field_name("redirect")
            last = last._replace(stdin="".join(_text(it) for it in redirect.children if it.type == "heredoc_body"))
            after += [it for it in redirect.named_children if it.type in ("pipeline", "list", "command")]
        elif destinations := redirect.children_by_field_name("destination"):
            file, *arguments = map(_word, destinations)
            sign = next(it.type for it in redirect.children if not it.is_named)
            last = last._replace(words=last.words + tuple(arguments))
            if sign == "<":
                last = last._replace(reads=(*last.reads, file))
            elif not sign.endswith("&") and not file.startswith("/dev/"):
                last = last._replace(writes=(*last.writes, file), appends=">>" in sign)
    yield from before
    yield last
    if last.stdin and len(last.words) == 1 and posixpath.basename(last.words[0]) in _SHELLS:
        yield from parse(last.stdin, shell.folder, shell.variables)
    for it in after:
        yield from _commands(it, shell, depth + 1)


def _word(node: "Node") -> str:
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        return "".join(map(_word, node.children))
    if node.type == "raw_string":
        return _text(node)[1:-1]
    if node.type == "ansi_c_string":
        return _text(node)[2:-1]
    if node.type == "string":
        return re.sub(r'\\([$`"\\])', r"\1", _text(node)[1:-1])
    return re.sub(r"\\(.)", r"\1", _text(node))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
