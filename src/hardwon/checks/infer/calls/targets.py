"""Read what a ban is about: commands, files and code."""

import re
from collections.abc import Sequence

from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.cursor import JOIN, LANGUAGE, SILENCES, Cursor, amended, forbidding, runnable
from hardwon.checks.infer.calls.things import ENDINGS, MARK, Thing
from hardwon.records.lessons import Check

_VERBS = {
    r"run(?:ning)?|execut(?:e|ing)|invok(?:e|ing)|do(?:ing)?|pass(?:ing)?|give|set(?:ting)?": "run",
    r"(?:start|launch|try|trigger)(?:ing)?(?= ⟦)": "run",
    r"declar(?:e|ing) (?:\w+ )?with": "use",
    r"patch(?:ing)?|tweak(?:ing)?|hack(?:ing)?(?: on)?|(?:fiddl|tamper|tinker)\w* with|reformat(?:ting)?": "change",
    r"call(?:ing)?": "call",
    r"us(?:e|ing|age of|e of)|rely(?:ing)? on|reach(?:ing)? for|put(?:ting)?|leav(?:e|ing)|introduc(?:e|ing)": "use",
    r"includ(?:e|ing)|want|cast(?:ing)? to|hard-?cod(?:e|ing)|sprinkl(?:e|ing)": "use",
    r"(?:install|build|search|format)\w* (?:\w+ ){0,2}(?:with|using|via)": "use",
    r"import(?:ing)?(?: from)?": "import",
    r"(?:hand[ -]?)?edit(?:s to|s|ing)?|modify(?:ing)?|chang(?:es to|es|e|ing)|touch(?:ing)?|updat(?:e|ing)": "change",
    r"alter(?:ing)?|(?:over|re)writ(?:e|ing)|writ(?:e|ing) (?:in)?to|mess(?:ing)? with": "change",
    r"mak(?:e|ing) (?:any )?(?:changes|edits) (?:to|in)": "change",
    r"creat(?:e|ing)|add(?:ing)?|writ(?:e|ing)|generat(?:e|ing)": "create",
    r"delet(?:e|ing)|remov(?:e|ing)|renam(?:e|ing)|mov(?:e|ing)": "delete",
    r"read(?:ing)?|open(?:ing)?|look(?:ing)? (?:at|in|into|inside)|view(?:ing)?|cat|access(?:ing)?": "read",
    r"commit(?:ting)?|stag(?:e|ing)|check(?:ing)? in": "commit",
}
_ADVERB = r"(?:(?:ever|just|manually|directly|blindly|automatically|even|go|try to|you dare|dare|bother|proactively) )*"
_BEFORE = (
    r"(?:(?:the|an?|any(?= \S)(?! types?\b| in\b| anywhere)|my|our|your|more|new|raw|plain|bare(?! except)|explicit"
    r"|obsolete|deprecated|old|system(?= \S)|global(?= ⟦)|existing|applied|debug|stray|any of|just|(?:any(?:thing)? "
    r"|the )?(?:files? |code "
    r"|stuff )?(?:in|under|inside|from|within)(?: of)?) )*"
)
_AFTER = (
    r"(?: (?:commands?|cli|flags?|options?|tools?|files?|folders?|dir(?:ector(?:y|ies))?|types?|calls?|statements?"
    r"|comments?|keywords?|functions?|methods?|hooks?|blocks?|clauses?|librar(?:y|ies)|packages?|modules?|elements?"
    r"|tags?|attributes?|class(?:es)?|objects?|macros?|decorators?|annotations?|cast(?:s|ing)?|scripts?|helpers?"
    r"|directives?)\b)*"
)
_FIRST_ENDINGS = (".gen", ".g.", ".freezed", ".test", ".spec", ".d.", ".min", ".pb")
_BY_MEANS = rf"(?P<verb>[a-z]+) (?:[a-z]+ ){{0,3}}?(?:with|using|via|by running|by adding) (?:an? )?{MARK}"
_ATTRIBUTION = (
    r"(?:(?:add|put|includ|us|list|mention|credit|sign)\w* )?(?:(?:the|an?|any|yourself|claude(?: code)?|ai|as"
    r"|those) )*(?P<what>co-?author\w*(?:[ -]by)?|attribution|claude(?= in)|⟦\d+⟧(?=.* (?:in|to) .*commit)"
    r"|“…”(?= (?:line|trailer|footer)))(?: (?:lines?|trailers?|footers?|tags?))?"
    r"(?P<where> (?:in|to|on|of) (?:the |my |your |our |any |⟦\d+⟧ )*(?:commits?|⟦\d+⟧)(?: messages?)?)?"
)


class Targets(Cursor):
    def __init__(self, text: str, things: Sequence[Thing]) -> None:
        super().__init__(text, things)
        self._says_code = bool(
            re.search(rf"\bin (?:\w+ ){{0,2}}(?:code|codebase|{LANGUAGE})(?!\w)|\b(?:statement|keyword|call)s?\b", text)
        )
        self._says_global = "global " in text
        self._is_a_deed = False
        self._read_items()

    def _read_items(self) -> None:
        verbs, before = ["use"], self.rest
        while True:
            self._take(_ADVERB)
            start = self.rest
            if not (found := self._attribution() or self._deed(plain=False)):
                verbs = self._verbs() or verbs
                found = self._object(verbs)
            for reading in (self._by_a_program, self._by_its_means, self._like_the_last, self._deed):
                if not found:
                    self.rest = start
                    found = reading()
            # In "not npm, pnpm is faster", the second starts a reason.
            if not found or (self.checks and re.match(r" (?:is|are|was|has|does|works|will)\b", self.rest)):
                self.rest = before
                return
            self.checks += found
            before = self.rest
            if not self._take(JOIN):
                return

    def _verbs(self) -> list[str]:
        verbs = []
        while verb := self._named(_VERBS):
            verbs.append(verb)
            self._take(f"(?:{JOIN}| ){_ADVERB}")
        return verbs

    def _deed(self, *, plain: bool = True) -> list[Check]:
        """A plain "commit" may be the verb of a path, so it is tried last."""
        self._take(r"(?:do|doing|use|using) (?:an? )?(?=\w)" if plain else "")
        if construct := self._named(names.CODE_DEEDS):
            return [Check("forbid_code", {"construct": construct})]
        if statement := self._named(names.SQL_DEEDS):
            return forbidding(names.DATABASE_CLIENTS, containing=statement)
        deeds = {pattern: it for pattern, it in names.DEEDS.items() if plain or it != ("git commit",)}
        commands = self._named(deeds) or ()
        self._is_a_deed |= bool(commands)
        return forbidding(commands)

    def _by_a_program(self) -> list[Check]:
        """As in "prune docker images", or "scale deployments with kubectl"."""
        program = rf"(?P<program>⟦\d+⟧|{'|'.join(names.SERVICES)})"
        verb = rf"(?P<verb>{names.DRASTIC})(?:e|e?s|ing)? (?:(?:the|any|my|our|to|all) )*"
        noun = r"(?P<noun>[a-z]+?)s?\b"
        found = self._take(rf"{verb}{noun} (?:with|using|via|in|on|from) {program}") or self._take(
            rf"{verb}{program}(?: (?!(?:in|on|for|to|with\w*|unless|if|when|or|and)\b){noun})?"
        )
        if not found or " " in (name := names.SERVICES.get(found["program"]) or self._spelled(found["program"])):
            return []
        subcommand = next(it for it in names.SUBCOMMANDS.split("|") if it in (found["verb"], f"{found['verb']}e"))
        subcommands = {"flush": ["flushall", "flushdb"], "delete": ["delete", "rm"], "remove": ["remove", "rm"]}
        if re.fullmatch(names.RESOURCES, found["noun"] or "") and name != "helm":
            shapes = ["{} {verb} {noun}*", "{} {noun} {verb}"]
        else:
            is_all = re.fullmatch(
                r"|stack|anything|thing|infra\w*|resource|release|cache|package|stuff", found["noun"] or ""
            )
            shapes = ["{} {verb}"] if (is_all or " with " in found[0]) and re.fullmatch(names.PROGRAMS, name) else []
        verbs = subcommands.get(subcommand, [subcommand])
        return forbidding(it.format(name, verb=verb, noun=found["noun"]) for it in shapes for verb in verbs)

    def _by_its_means(self) -> list[Check]:
        """In "bump versions with `npm version`", the means is what can be seen. It must serve no other end."""
        if not (found := self._take(_BY_MEANS)):
            return []
        thing = self._things[int(found[2])]
        is_narrow = (thing.kind == "command" and (" " in thing.text or found["verb"].startswith("kill"))) or (
            thing.kind == "flag"
            and (len(thing.text) > 2 and (found["verb"] not in ("run", "use") or "anything" in found[0]))
        )
        return self._of_thing(thing, ["use"], []) if is_narrow or re.search(SILENCES, thing.text) else []

    def _like_the_last(self) -> list[Check]:
        """In "git rebase or merge", the program is said once."""
        program, space, _ = (self.checks[-1].args.get("command", "") if self.checks else "").rpartition(" ")
        if not space or self._is_a_deed:
            return []
        found = self._take(rf"(?:{names.SUBCOMMANDS}|\w+[.:][\w.:]*\w)(?=$|,| or | and )")
        return forbidding([f"{program} {found[0]}"] if found else [])

    def _attribution(self) -> list[Check]:
        found = re.match(_ATTRIBUTION, self.rest)
        if not found or not (
            (found["where"] and "commit" in self._spelled(found["where"])) or found["what"].startswith("co")
        ):
            return []
        self.rest = self.rest[found.end() :]
        text = self._spelled(found["what"]) if found["what"].startswith(("⟦", "claude")) else "Co-Authored-By"
        return forbidding(["git commit"], containing=text)

    def _object(self, verbs: Sequence[str]) -> list[Check]:
        led = self._take(_BEFORE)
        self._take(
            r"(?:\w+ ){1,2}(?:commands |flags )?(?:like|such as) (?=⟦)|⟦\d+⟧'s (?=⟦)"
            r"|files (?:ending (?:in|with)|named|matching|to) "
        )
        # "The golden files in tests/golden" are all that is there, but "the version in package.json" is not.
        inside = re.match(rf"(?:[a-z]+ ){{1,3}}(?:in|under|inside|at) (?:the )?(?={MARK})", self.rest)
        only_on_files = {*verbs} <= {"change", "delete", "read", "commit"}
        if inside and only_on_files and not re.search(r"\w\.\w+$", self._things[int(inside[1])].text):
            self.rest = self.rest[inside.end() :]
        on_files = [it for it in verbs if it in ("change", "create", "delete", "read", "commit")]
        checks: list[Check] = []
        if found := self._take(MARK):
            checks = self._of_thing(self._things[int(found[1])], verbs, on_files)
        elif on_files and (
            found := self._take(rf"([\w.-]+) (?:folder|dir(?:ectory)?)\b|({names.FOLDERS})\b(?! \w+s\b)")
        ):
            is_name = found[1] not in ("this", "that", "root", "same", "parent", "project", "whole", "wrong", "other")
            checks = _protected([f"{found[1] or found[2]}/"] if is_name else [], on_files)
        elif on_files and (paths := self._named(names.FILES)):
            checks = _protected(paths, on_files)
        elif construct := self._named(names.CONSTRUCTS):
            checks = [Check("forbid_code", {"construct": construct})] if {"use", "create", "commit"} & {*verbs} else []
        elif {"use", "run", "call", "import", "create"} & {*verbs}:
            checks = self._of_word(verbs)
        self._take(_AFTER)
        if led and re.search("existing|old|applied", led[0]):
            checks = [
                amended(it, action="rewrite") if it.kind == "protect_path" and "action" not in it.args else it
                for it in checks
            ]
        return checks

    def _of_word(self, verbs: Sequence[str]) -> list[Check]:
        if found := self._take(rf"({names.LIBRARIES})(?:\.?js)?\b|([\w.-]+)(?= (?:library|module)\b)"):
            return _library(found[1] or found[2]) if found[1] or "import" in verbs else []
        if found := self._take(
            r"(print|eval|goto|debugger|unwrap|panic|unsafe(?= blocks| code| in rust))s?\b|(sleep|assert)s?(?= (?:calls"
            r"|statements|in tests))"
        ):
            word = found[1] or found[2]
            is_code = word != "print" or self._says_code or re.match(r" for (?:log|debug)|,? use logg", self.rest)
            return [_code(word)] if is_code and (word != "panic" or self._says_code) else []
        if found := self._take(
            r"([\w-]+)(?= (?:tool|command)\b)|(python|node|cat|find|black|kill|sleep)\b(?=$|[,.]| directly| here| via"
            r"| through)"
        ):
            is_name = found[0] not in ("same", "this", "that", "wrong", "other", "shell", "terminal", "external")
            if is_name and (found[1] or self._things or found[2] in ("cat", "find", "kill")):
                return forbidding([found[0]])
        return []

    def _of_thing(self, thing: Thing, verbs: Sequence[str], on_files: Sequence[str]) -> list[Check]:
        kind, text = thing
        is_file = kind == "path" or (
            kind != "flag" and " " not in text and re.match(r" (?:files?|folder|dir|directory)\b", self.rest)
        )
        may_be_file = re.fullmatch(r"[\w./-]+", text) and (kind == "word" or (kind != "code" and "/" in text))
        if on_files and (is_file or (may_be_file and on_files != ["create"])):
            is_a_kind = re.fullmatch(r"\.(?!env)\w+", text) and self.rest.startswith(" files")
            is_plain = text.count(".") == 1 or text.startswith(_FIRST_ENDINGS)
            is_ending = is_a_kind or (is_plain and re.fullmatch(rf"(?:\.\w+)?\.(?:{ENDINGS})", text))
            return _protected([f"*{text}" if is_ending else text], on_files)
        # An editor is opened.
        is_used = text in ("vim", "nano") and verbs == ["read"]
        if text == "git config" and verbs == ["change"]:
            config = "git config --global" if self._says_global else text
            return forbidding([f"{config} * *", f"{config} --unset"])
        if not is_used and not {"run", "call", "use", "import", "create", "commit"} & {*verbs}:
            return []
        if construct := next((it for pattern, it in names.CONSTRUCTS.items() if re.fullmatch(pattern, text)), None):
            return [Check("forbid_code", {"construct": construct})]
        if re.fullmatch(names.LIBRARIES, text) or ("import" in verbs and re.fullmatch(r"[\w@./-]+", text)):
            return _library(text)
        if verbs == ["import"]:
            return []
        is_tool = re.match(" (?:tool|command)", self.rest) or (
            "call" in verbs and re.fullmatch(rf"(?!(?:{names.KEYWORDS}|open|input|exit)$)[a-z]+(?:_+[a-z]+)*", text)
        )
        if kind in ("command", "flag") or is_tool or ("run" in verbs and kind != "code" and not text.endswith("/")):
            # A name such as db:seed is a task of some runner.
            text = f"* {text}" if re.fullmatch(r"\w+:[\w:-]+", text) else text
            commands = ["| sh", "| bash"] if re.search(r"\| ?(?:sudo )?(?:ba)?sh$", text) else [runnable(text)]
            is_clear = not re.match(r"-\w\b", text) or re.match(rf"{_AFTER} (?:with|on|to|in|for) ⟦", self.rest)
            return forbidding(it for it in commands if it and is_clear)
        is_word_of_code = re.fullmatch(rf"{names.KEYWORDS}|as any|.*(?:{SILENCES}|: ).*", text) or self._says_code
        return (
            [_code(text)] if re.search(r"\w", text) and (kind == "code" or (kind == "word" and is_word_of_code)) else []
        )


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
    text = re.sub(r"^(?:String|Array)(?:\.prototype)?(?=\.(?!from|is|of|raw))", "", text)
    return Check("forbid_code", {"text": f"{text}()" if is_called else text})
