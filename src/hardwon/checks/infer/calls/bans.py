"""Read what follows "never" or "instead of": what is banned, and then what limits the ban."""

import re
from collections.abc import Sequence

from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.cursor import JOIN, LANGUAGE, SILENCES, amended, forbidding, with_flag
from hardwon.checks.infer.calls.targets import Targets
from hardwon.checks.infer.calls.things import MARK, Thing

_UNLESS_ASKED = (
    r"(?:unless|until|without|before)\b(?: (?:\w+'?\w*)){0,4}? (?:ask|request|t[eo]l[ld]|sa[yi]|instruct|permission"
    r"|approv|confirm|consent|check\w* with|ok|go-ahead|direct(?:ed|s))[\w '-]*"
)
_HARMLESS = re.compile(
    rf",? (?:{_UNLESS_ASKED}|(?:in|for|on|from|to|into) (?:this|the|my|our|any|all)(?: of)?(?: my| our)? (?:repo\w*"
    r"|project|code ?base|machine|box|source|code|package|reason)s?|in (?:new |source )?(?:code|files)|here|anywhere"
    r"|at all costs?|(?:(?:on|from) )?(?:my |your )?(?:laptop|machine|mac|computer)s?|locally$"
    r"|in (?:\w+ )?quer(?:y|ies)|everywhere|ever|again|any ?more|at all|please|pls|directly|straight|manually|by hand|"
    r"(?:by )?yourself"
    r"|on your own|automatically|for me|for anything|anything|on anything"
    r"|(?:any |the |my |your )?(?:changes|code|work|stuff|things)|to (?:the )?(?:remote|origin|github|⟦\d+⟧$"
    r"|version control|source control)|under any circumstances?|no matter what|from now on|going forward"
    r"|in (?:the )?future|either|instead|ok(?:ay)?|thanks|behind|in$|into (?:any |the |my |our )?(?:servers?|anything"
    r"|machines?)|to (?:read|edit|view|find|create|write) files|when (?:you )?(?:commit|push)\w*"
    r"|(?:on|for|with) (?:commits|pushes)|(?:to|for) (?:(?:manag|add|runn?)\w* )?(?:python |js |node )?(?:install"
    r"|package|dep(?:endenc|s)|logg?|debug|search|http|date|everything|silenc|suppress|(?:fix|hide) type)\w*"
    r"(?: (?:packages?|management|dependencies|deps|things|stuff|requests|calls|handling|errors|output|code"
    r"|files))*)\b(?!')"
)
_NO_LIMIT = re.compile(
    r"$|[,:]? ?(?:because|since|cause|so\b|as (?:it|they|th\w+)|it'?s?\b|they\b|that(?:'s| is| will| breaks)|thats"
    r"|this (?:is|will)|i\b|we\b|you\b|use\b|always\b|just\b|only\b|prefer\b|those\b|these\b|let\b|ask\b|go through"
    r"|(?<=[,:] )(?!unless|except|but|if|when|or\b)[\w⟦])|,? or (?:else|it|you|the \w+ (?:will|hangs|breaks|fails))\b"
    r"|,? otherwise"
)
_MORE_ITEMS = re.compile(
    rf"{JOIN}(?!.*\b(?:when|if|unless|except|without|while|until|where|in|on|for|outside|that|to)\b)"
)
_HOST = (
    r" (?:in)?to (?:the )?(?!any|servers?|machines?|my|our|other|remote)(prod(?=uction)|[\w.-]+)\w*"
    r"(?: box(?:es)?| hosts?| servers?)?"
)
_ENVIRONMENT = r" (?:in|on|against|to|from) (?:the )?(prod|staging)(?:uction)?\b(?: cluster| namespace| db| database)?"
_BRANCH = (
    r" (?:to|on|into|onto) (?:the )?(main|master|develop|dev|trunk|production|prod|staging|release|⟦\d+⟧)"
    r"(?:(?: or | and |/)(?:main|master))?(?: branch)?\b"
)
_PURPOSE = (
    r" (?:just )?to (?:make|get|fix|shut|silence|throw|work|force|save|speed|hide|bypass|skip|avoid|clean|undo"
    r"|discard|resolve|pass|kick|(?:re)?trigger)\b(?:(?! (?:when|if|unless|except|without)\b)[^,])*"
    r"(?:, or for any [\w ]+)?"
)
_WHERE = (
    r" (?:(?P<outside>(?:outside|except in)(?: of)?)|in|inside|under)(?: the| our| my| any| an?)? (?:(?P<path>⟦\d+⟧)"
    rf"|(?:tests?|specs?|(?P<product>prod(?:uction)?|library|non-test)|(?P<language>{LANGUAGE}))(?!\w))"
    r"(?: (?:code|files?|folder|directory))?"
)


class Ban(Targets):
    def __init__(self, text: str, things: Sequence[Thing]) -> None:
        super().__init__(text, things)
        while self.checks and (self._read_limit() or self._take(_HARMLESS)):
            pass

    @property
    def is_plain(self) -> bool:
        """Whether nothing is left that could limit it in a way that a check cannot see."""
        return bool(_NO_LIMIT.match(self.rest) or _MORE_ITEMS.match(self.rest))

    def _read_limit(self) -> bool:
        """One that a check can see."""
        kinds = {it.kind for it in self.checks}
        if all(it.args.get("command") in names.DATABASE_CLIENTS and "containing" in it.args for it in self.checks):
            return bool(self._take(rf" (?:from|in|with|via|through) {MARK}"))
        if kinds == {"forbid_command"}:
            if (is_read := self._read_way()) is not None:
                return is_read
        elif "forbid_code" in kinds and (found := self._take(_WHERE)):
            place = self._spelled(found["path"]) if found["path"] else names.LANGUAGES.get(found["language"], "tests")
            limit = "outside" if found["outside"] or found["product"] else "files"
            self.checks = [amended(it, **{limit: place}) for it in self.checks if it.kind == "forbid_code"]
            return not found["path"] or bool(re.search(r"[/*]|\.\w+$", place)) or self._refuse(found[0])
        is_code = any(it.kind == "forbid_code" and not re.search(SILENCES, str(it.args)) for it in self.checks)
        is_narrow = all(re.search(r"[ =]|^-", it.args.get("command", " ")) for it in self.checks)
        # What a call is for cannot be seen. It is no limit where the thing has only that use.
        return not is_code and is_narrow and bool(self._take(_PURPOSE))

    def _read_way(self) -> bool | None:
        """How or where a command is run. None if nothing of the kind follows."""
        # "No git changes" is no ban on git.
        if " " not in self.checks[-1].args["command"] and self.rest.startswith(" changes"):
            self.checks = []
            return False
        if found := self._take(
            rf"(?:(?: [a-z]+s)? (?:with|on|to|in|for|using)(?: the)?)? {MARK}(?: flag| option| set)?"
        ):
            others = self._take(rf"(?: or {MARK})*")
            flags = [self._things[int(it)] for it in re.findall(MARK, others[0] if others else "")]
            return self._join(self._things[int(found[1])], found[0], flags)
        if all(it.args["command"].startswith("-") for it in self.checks) and (
            found := self._take(r" to (?!make|get|fix|skip|avoid|bypass)([a-z][\w-]+)(?=$|,)")
        ):
            return self._join(Thing("command", found[1]), found[0], [])
        if found := self._take(r" in (?:the )?([a-z-]+) mode"):
            is_flag = found[1] not in ("production", "prod", "dev", "development", "this", "that", "strict")
            return self._join(Thing("flag", f"--{found[1]}"), found[0], []) if is_flag else self._refuse(found[0])
        if (found := self._take(rf" without (?:the )?{MARK}(?: flag)?")) and len(self.checks) == 1:
            way = with_flag(self.checks[0].args["command"], self._things[int(found[1])])
            self.checks = [amended(self.checks[0], instead=way)]
            return bool(way) or self._refuse(found[0])
        if found:
            return self._refuse(found[0])
        return self._read_destination() or None

    def _read_destination(self) -> bool:
        """A host, an environment or a branch."""
        commands = [it.args["command"] for it in self.checks]
        for applies, pattern, limit in (
            (commands == ["ssh"], _HOST, "containing"),
            (all(re.match(names.NAME_THEIR_TARGET, it) for it in commands), _ENVIRONMENT, "containing"),
            (all("git " in it for it in commands), _BRANCH, "branch"),
        ):
            if applies and (found := self._take(pattern)):
                self.checks = [amended(it, **{limit: found[1]}) for it in self.checks]
                return True
        return False

    def _join(self, thing: Thing, words: str, others: Sequence[Thing]) -> bool:
        """A flag with its command, in either order, or a command with its branch."""
        commands = [it.args["command"] for it in self.checks]
        if self._is_a_deed and words.startswith((" with", " using")) and (thing.kind == "command" or "=" in thing.text):
            # In "install globally with npm", the program only says which of the ways is meant.
            joined = [
                way
                for by in (thing, *others)
                for way in [it for it in commands if it.startswith(f"{by.text} ")] or [by.text]
            ]
        elif thing.kind == "flag":
            joined = [way for flag in (thing, *others) for it in commands if (way := with_flag(it, flag))]
        elif thing.kind == "command" and all(it.startswith("-") for it in commands):
            joined = [f"{thing.text} {it}" for it in commands]
        elif thing.kind == "word" and all(it.startswith("git ") for it in commands):
            self.checks = [amended(it, branch=thing.text) for it in self.checks]
            self._take(" branch")
            return True
        else:
            return thing.text == "git" or self._refuse(words)
        self.checks = forbidding(joined)
        return True
