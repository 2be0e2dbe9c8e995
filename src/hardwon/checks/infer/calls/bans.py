"""Read what follows "never" or "instead of": what is banned, and where."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.things import MARK, Thing
from hardwon.records.lessons import Check

T = TypeVar("T")

_VERBS = {
    r"run(?:ning)?|execut(?:e|ing)|invok(?:e|ing)|do(?:ing)?|pass(?:ing)?|set(?:ting)?": "run",
    r"call(?:ing)?": "call",
    r"us(?:e|ing|age of|e of)|rely(?:ing)? on|reach(?:ing)? for|put(?:ting)?|leav(?:e|ing)|introduc(?:e|ing)": "use",
    r"includ(?:e|ing)|want|cast(?:ing)? to|sprinkl(?:e|ing)": "use",
    r"(?:install|build|search|format)\w* (?:\w+ ){0,2}(?:with|using|via)": "use",
    r"import(?:ing)?(?: from)?": "import",
    r"(?:hand[ -]?)?edit(?:s to|ing)?|modify(?:ing)?|chang(?:es to|e|ing)|touch(?:ing)?|updat(?:e|ing)": "change",
    r"alter(?:ing)?|(?:over|re)writ(?:e|ing)|writ(?:e|ing) (?:in)?to|mess(?:ing)? with": "change",
    r"mak(?:e|ing) (?:any )?(?:changes|edits) (?:to|in)": "change",
    r"creat(?:e|ing)|add(?:ing)?|writ(?:e|ing)|generat(?:e|ing)": "create",
    r"delet(?:e|ing)|remov(?:e|ing)": "delete",
    r"read(?:ing)?|open(?:ing)?|look(?:ing)? (?:at|in|into|inside)|view(?:ing)?|cat|access(?:ing)?": "read",
    r"commit(?:ting)?|stag(?:e|ing)|check(?:ing)? in": "commit",
}
_ADVERB = r"(?:(?:ever|just|manually|directly|blindly|automatically|even|go|try to|proactively) )*"
_JOIN = r"(?:,? (?:and|or|nor|&) |, ?| ?/ ?)"
_BEFORE = (
    r"(?:(?:the|an?|any(?= \S)(?! types?\b| in\b| anywhere)|my|our|your|more|new|raw|plain|bare(?! except)|explicit"
    r"|obsolete|deprecated|old|existing"
    r"|applied|debug|stray|any of|just|(?:any(?:thing)? |the )?(?:files? |code |stuff )?(?:in|under|inside|from|within)"
    r"(?: of)?) )*"
)
_AFTER = (
    r"(?: (?:commands?|cli|flags?|options?|tools?|files?|folders?|dir(?:ector(?:y|ies))?|types?|calls?|statements?"
    r"|comments?"
    r"|keywords?|functions?|methods?|hooks?|blocks?|clauses?|librar(?:y|ies)|packages?|modules?|elements?|tags?|attributes?"
    r"|class(?:es)?|objects?|macros?|decorators?|annotations?|cast(?:s|ing)?|scripts?|helpers?|directives?)\b)*"
)
_UNLESS_ASKED = (
    r"(?:unless|until|without|before)\b(?: (?:\w+'?\w*)){0,4}? (?:ask|request|t[eo]l[ld]|sa[yi]|instruct|permission"
    r"|approv"
    r"|confirm|consent|check\w* with|ok|go-ahead|direct(?:ed|s))[\w '-]*"
)
_HARMLESS = re.compile(
    rf",? (?:{_UNLESS_ASKED}|(?:in|for|on|from|to|into) (?:this|the|my|our|any|all)(?: of)?(?: my| our)? (?:repo\w*"
    r"|project|code ?base"
    r"|machine|source|code|package|reason)s?|in (?:new |source )?code|here|anywhere|everywhere|ever|again|any ?more"
    r"|at all|please|pls"
    r"|directly|straight|manually|by hand|(?:by )?yourself|on your own|automatically|for me|for anything|anything"
    r"|on anything"
    r"|(?:any |the |my |your )?(?:changes|code|work|stuff|things)|to (?:the )?(?:remote|origin|github|⟦\d+⟧$"
    r"|version control|source control)"
    r"|under any circumstances?|no matter what|from now on|going forward|in (?:the )?future|either|instead|ok(?:ay)?"
    r"|thanks|behind"
    r"|when (?:you )?(?:commit|push)\w*|(?:on|for|with) (?:commits|pushes)|(?:to|for) (?:(?:manag|add|runn?)\w* )?"
    r"(?:python |js |node )?"
    r"(?:install|package|dep(?:endenc|s)|logg?|debug|search|http|date|everything|silenc|suppress|(?:fix|hide) type)\w*"
    r"(?: (?:packages?|management|dependencies|deps|things|stuff|requests|calls|handling|errors|output|code|files))*)\b"
    r"(?!')"
)
_NO_LIMIT = re.compile(
    r"$|[,:]? ?(?:because|since|cause|so\b|as (?:it|they|th\w+)|it'?s?\b|they\b|that(?:'s| is| will| breaks)|thats"
    r"|this (?:is|will)|i\b|we\b"
    r"|you\b|use\b|always\b|just\b|only\b|prefer\b|those\b|these\b|let\b|ask\b|go through|(?<=[,:] )(?!unless|except"
    r"|but|if|when|or\b)\w)"
)
_MORE_ITEMS = re.compile(
    rf"{_JOIN}(?!.*\b(?:when|if|unless|except|without|while|until|where|in|on|for|outside|that|to)\b)"
)
_BRANCH = (
    r"(?:the )?(main|master|develop|dev|trunk|production|prod|staging|release|⟦\d+⟧)(?:(?: or | and |/)(?:main"
    r"|master))?(?: branch)?"
)
_ATTRIBUTION = (
    r"(?:(?:add|put|includ|us|list|mention|credit|sign)\w* )?(?:(?:the|an?|any|yourself|claude(?: code)?|ai|as"
    r"|those) )*"
    r"(?P<what>co-?author\w*(?:[ -]by)?|attribution|claude(?= in)|⟦\d+⟧(?=.* (?:in|to) .*commit)|“…”(?= (?:line|trailer"
    r"|footer)))"
    r"(?: (?:lines?|trailers?|footers?|tags?))?(?P<where> (?:in|to|on|of) (?:the |my |your |our |any |⟦\d+⟧ )*"
    r"(?:commits?|⟦\d+⟧)(?: messages?)?)?"
)


class Ban:
    """A cursor over one clause. `checks` is what it has read so far, and `rest` what it has not."""

    def __init__(self, text: str, things: Sequence[Thing]) -> None:
        self.rest, self._things = text, things
        self.checks: list[Check] = []
        self._says_code = bool(
            re.search(r"\bin (?:\w+ ){0,2}(?:code|codebase|python|typescript)\b|\b(?:statement|keyword|call)s?\b", text)
        )
        self._read_items()
        while self.checks and (self._read_limit() or self._take(_HARMLESS)):
            pass

    @property
    def is_plain(self) -> bool:
        """Whether nothing is left that could limit it in a way that a check cannot see."""
        return bool(_NO_LIMIT.match(self.rest) or _MORE_ITEMS.match(self.rest))

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def _named(self, table: Mapping[str, T]) -> T | None:
        return next((value for pattern, value in table.items() if self._take(rf"(?:{pattern})(?![\w-])")), None)

    def _read_items(self) -> None:
        verbs, before = ["use"], self.rest
        while True:
            self._take(_ADVERB)
            start = self.rest
            if not (found := self._attribution() or self._deed(plain=False)):
                verbs = self._verbs() or verbs
                if not (found := self._object(verbs)):
                    self.rest = start
                    self._take(r"(?:do|doing|use|using) (?:an? )?")
                    found = self._deed(plain=True)
            if not found:
                self.rest = before
                return
            self.checks += found
            before = self.rest
            if not self._take(_JOIN):
                return

    def _verbs(self) -> list[str]:
        verbs = []
        while verb := self._named(_VERBS):
            verbs.append(verb)
            self._take(f"(?:{_JOIN}| ){_ADVERB}")
        return verbs

    def _deed(self, *, plain: bool) -> list[Check]:
        """A plain "commit" may be the verb of a path, so it is tried last."""
        if construct := self._named(names.CODE_DEEDS):
            return [Check("forbid_code", {"construct": construct})]
        deeds = {pattern: it for pattern, it in names.DEEDS.items() if plain or it != ("git commit",)}
        return [Check("forbid_command", {"command": it}) for it in self._named(deeds) or ()]

    def _attribution(self) -> list[Check]:
        found = re.match(_ATTRIBUTION, self.rest)
        if not found or not (
            (found["where"] and "commit" in self._spelled(found["where"])) or found["what"].startswith("co")
        ):
            return []
        self.rest = self.rest[found.end() :]
        text = self._spelled(found["what"]) if found["what"].startswith(("⟦", "claude")) else "Co-Authored-By"
        return [Check("forbid_command", {"command": "git commit", "containing": text})]

    def _object(self, verbs: Sequence[str]) -> list[Check]:
        led = self._take(_BEFORE)
        self._take(r"(?:\w+ ){1,2}(?:commands |flags )?(?:like|such as) (?=⟦)")
        on_files = [it for it in verbs if it in ("change", "create", "delete", "read", "commit")]
        checks: list[Check] = []
        if found := self._take(MARK):
            checks = self._of_thing(self._things[int(found[1])], verbs, on_files)
        elif on_files and (found := self._take(r"([\w.-]+) (?:folder|dir(?:ectory)?)\b")):
            checks = _protected(
                [f"{found[1]}/"] if found[1] not in ("this", "that", "root", "same", "parent", "project") else [],
                on_files,
            )
        elif on_files and (paths := self._named(names.FILES)):
            checks = _protected(paths, on_files)
        elif construct := self._named(names.CONSTRUCTS):
            checks = [Check("forbid_code", {"construct": construct})] if {"use", "create", "commit"} & {*verbs} else []
        elif {"use", "run", "call", "import", "create"} & {*verbs}:
            checks = self._of_word(verbs)
        self._take(_AFTER)
        if led and re.search("existing|old|applied", led[0]):
            checks = [
                _with(it, action="rewrite") if it.kind == "protect_path" and "action" not in it.args else it
                for it in checks
            ]
        return checks

    def _of_word(self, verbs: Sequence[str]) -> list[Check]:
        if found := self._take(rf"({names.LIBRARIES})(?:\.?js)?\b|([\w.-]+)(?= (?:library|module)\b)"):
            return _library(found[1] or found[2]) if found[1] or "import" in verbs else []
        if found := self._take(
            r"(print|eval|goto|debugger|unwrap|panic)s?\b|(sleep|assert)s?(?= (?:calls|statements|in tests))"
        ):
            word = found[1] or found[2]
            is_code = word != "print" or self._says_code or re.match(r" for (?:log|debug)|,? use logg", self.rest)
            return [_code(word)] if is_code and (word != "panic" or self._says_code) else []
        if found := self._take(
            r"([\w-]+)(?= (?:tool|command)\b)|(python|node|cat|find|black|kill|sleep)\b(?=$|[,.]| directly| here)"
        ):
            is_name = found[0] not in ("same", "this", "that", "wrong", "other", "shell", "terminal", "external")
            return [Check("forbid_command", {"command": found[0]})] if is_name and (found[1] or self._things) else []
        return []

    def _of_thing(self, thing: Thing, verbs: Sequence[str], on_files: Sequence[str]) -> list[Check]:
        kind, text = thing
        is_file = kind == "path" or (
            kind != "flag" and " " not in text and re.match(r" (?:files?|folder|dir|directory)\b", self.rest)
        )
        if on_files and (
            is_file
            or (
                re.fullmatch(r"[\w./-]+", text)
                and on_files != ["create"]
                and kind != "code"
                and (kind == "word" or "/" in text)
            )
        ):
            return _protected([text], on_files)
        if not {"run", "call", "use", "import", "create", "commit"} & {*verbs}:
            return []
        if construct := next((it for pattern, it in names.CONSTRUCTS.items() if re.fullmatch(pattern, text)), None):
            return [Check("forbid_code", {"construct": construct})]
        if re.fullmatch(names.LIBRARIES, text) or ("import" in verbs and re.fullmatch(r"[\w@./-]+", text)):
            return _library(text)
        if verbs == ["import"]:
            return []
        is_tool = re.match(" (?:tool|command)", self.rest) or (
            "call" in verbs and re.fullmatch(r"[a-z]+(?:_[a-z]+)+", text)
        )
        if kind in ("command", "flag") or is_tool or ("run" in verbs and kind != "code" and not text.endswith("/")):
            commands = ["| sh", "| bash"] if re.search(r"\| ?(?:sudo )?(?:ba)?sh$", text) else [runnable(text)]
            is_clear = not re.match(r"-\w\b", text) or re.match(rf"{_AFTER} (?:with|on|to|in|for) ⟦", self.rest)
            return [Check("forbid_command", {"command": it}) for it in commands if it and is_clear]
        is_word_of_code = re.fullmatch(rf"{names.KEYWORDS}|as any|.*(?:ignore|disable|noqa).*", text) or self._says_code
        return (
            [_code(text)] if re.search(r"\w", text) and (kind == "code" or (kind == "word" and is_word_of_code)) else []
        )

    def _read_limit(self) -> bool:
        """One that a check can see."""
        kinds = {it.kind for it in self.checks}
        if kinds == {"forbid_command"}:
            if found := self._take(rf" (?:with|on|to|in|for|using) (?:the )?{MARK}(?: flag| option| set)?"):
                return self._join(self._things[int(found[1])], found[0])
            if all("git " in it.args["command"] for it in self.checks) and (
                found := self._take(rf" (?:to|on|into|onto) {_BRANCH}\b")
            ):
                self.checks = [_with(it, branch=found[1]) for it in self.checks]
                return True
        elif "forbid_code" in kinds and (found := self._take(_WHERE)):
            place = self._spelled(found["path"]) if found["path"] else names.LANGUAGES.get(found["language"], "tests")
            limit = "outside" if found["outside"] or found["product"] else "files"
            self.checks = [_with(it, **{limit: place}) for it in self.checks if it.kind == "forbid_code"]
            return not found["path"] or bool(re.search(r"[/*]|\.\w+$", place)) or self._refuse(found[0])
        return False

    def _join(self, thing: Thing, words: str) -> bool:
        """A flag with its command, in either order, or a command with its branch."""
        commands = [it.args["command"] for it in self.checks]
        if thing.kind == "flag":
            joined = [f"{thing.text} {it}" if thing.text[0] != "-" else f"{it} {thing.text}" for it in commands]
        elif thing.kind == "command" and all(it.startswith("-") for it in commands):
            joined = [f"{thing.text} {it}" for it in commands]
        elif thing.kind == "word" and all(it.startswith("git ") for it in commands):
            self.checks = [_with(it, branch=thing.text) for it in self.checks]
            self._take(" branch")
            return True
        else:
            return thing.text == "git" or self._refuse(words)
        self.checks = [Check("forbid_command", {"command": it}) for it in joined]
        return True

    def _refuse(self, words: str) -> bool:
        self.rest = words + self.rest
        return False

    def _spelled(self, text: str) -> str:
        return re.sub(MARK, lambda it: self._things[int(it[1])].text, text)


_WHERE = (
    r" (?:(?P<outside>(?:outside|except in)(?: of)?)|in|inside|under)(?: the| our| my| any)? (?:(?P<path>⟦\d+⟧)|tests?"
    rf"|(?P<product>prod(?:uction)?|library|non-test)|(?P<language>{'|'.join(names.LANGUAGES)})\b)(?: (?:code|files?"
    r"|folder|directory))?"
)


def runnable(command: str) -> str:
    """Without the placeholders that documentation puts in a command. Empty if it is more than one command."""
    bare = re.sub(r" (?:<[^<>]+>|\[[^\[\]]+\]|\.\.\.|…|[A-Z]{3,}(?:\.\w+)?(?= |$))", "", command).strip()
    return "" if re.search(r"[|;&<>(){}$]", bare) else bare


def _protected(paths: Sequence[str], verbs: Sequence[str]) -> list[Check]:
    def action(verb: str, path: str) -> dict[str, str]:
        # Whoever says not to edit migrations or tests still wants new ones.
        if verb == "change" and re.search(r"migrat|alembic|^tests$", path):
            return {"action": "rewrite"}
        return {} if verb == "change" else {"action": verb}

    return [Check("protect_path", {"path": path, **action(verb, path)}) for path in paths for verb in verbs]


def _library(name: str) -> list[Check]:
    checks = [Check("forbid_code", {"module": name})]
    return [*checks, _code(f"{name}.*")] if name == "os.path" else checks


def _code(text: str) -> Check:
    is_called = text in ("print", "eval", "exec", "unwrap", "expect", "panic", "require", "fetch", "alert", "sleep")
    return Check("forbid_code", {"text": f"{text}()" if is_called else text})


def _with(check: Check, **more: Any) -> Check:
    return Check(check.kind, {**check.args, **more})
