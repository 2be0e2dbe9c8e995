"""Cut a rule into clauses, and note what limits each: a condition, or a target narrower than the whole reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FIRST_QUOTE = 0xF0000
QUOTE = "[\U000f0000-\U000ffffd]"
"""Each quotation is one private character in a clause, so that quoted words are never read as instructions."""

REPLY = (
    r"(?:repl(?:y|ies)|responses?|answers?|outputs?|messages?|texts?"
    r"|writing|drafts?|explanations|everything|things|it|them)"
)
PART = (
    r"(?:(?:sub)?titles?|head(?:ing|er|line)s?|subject(?: lines?)?|intro(?:duction)?s?|conclusions?|captions?|names?"
    r"|greetings?|postscripts?|(?:first|second|third|last|final|opening|closing|one|each|every) "
    r"(?:\w+ )?(?:paragraph|sentence|section|line|part|word|letter|stanza|verse|version|half|item|point|bullet))"
)

# Four letters outside ASCII match ASCII ones when case is ignored.
_PLAIN_LETTERS = str.maketrans("’İıſ\u212a", "'IisK")
_QUOTATION = re.compile(
    r"[\"“”]([^\"“”\n]{1,500})[\"”]|(?<!\w)['‘]((?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,500}+)['’](?!\w)|`([^`\n]{1,500})`"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Za-z]\.[A-Za-z]\.)(?<!\betc\.)(?<!\bmax\.)\s+|(?<=P\.S\.) (?=[A-Z])|\n")
_COMMAND = (
    r"(?:please|pls|just|also|always|never|don't|do not|stop|avoid|use|keep|make sure|write|end|finish|start|include"
    r"|add|put|wrap|refrain|reply|answer|respond|limit|skip|drop|give|be|sign)"
)
_CLAUSE_END = re.compile(
    rf"; | [-–—]+ |—|,? (?=but |because |since (?:i|they|it|we) )|(?:,? and|,| so) (?=(?:then )?{_COMMAND} (?!instead))"
    r"| and (?=(?:your|the entire) \w+ (?:should|must))|,(?: and)? (?=(?:i|they|it"
    r"|that|you|your|the \w+)(?:'\w+| should| must| are| is| look| make| hate| find)\b)",
    re.I,
)
_COMMISSION = re.compile(
    r"(?:^|, |\b(?:please|you|to|me) )(?:(?:re-?)?write"
    r"|(?:re-?)?create|compose|draft|generate|give|make|provide|produce"
    r"|tell|plan|suggest|come up with|list|craft|design|build|i need|i want|i would like|i'd like)"
    r" (?:me |us )?(?:exactly )?(?:an?|some|two|three|five|\d+|the (?:following|lyrics))\b"
    r"(?! (?:max|min|limit|single|doc|type|words|sentences|bullet)|.* (?:for|in|to) (?:each|every|all) (?!low|cap|upp))"
    r"|^(?:can|could) you (?:please )?(?:make (?:it|this)|help|write|create)\b"
    r"|^(?:(?:can|could) you |please )*(?:explain|describe|summari[sz]e|rewrite|expand|critique|elaborate|translate)\b",
    re.I,
)
_QUESTION = re.compile(r"(?:why|what|how|which|who|where|is|are|was|were|does|did|do (?:you|i)|should)\b.*\?\W*$", re.I)
_LASTING = re.compile(
    r"^always\b|\b(?:from now on|in (?:the )?future|going forward|(?:each|every) (?:time|reply))", re.I
)

_HARMLESS = re.compile(
    r"\b(?:when(?:ever)? (?:you(?:'re| are)? )?(?:repl(?:y|ying)|answer(?:ing)?|respond(?:ing)?|writ(?:e|ing)"
    r"|talk(?:ing)?)(?: (?:to|for|with) me| me| (?:to )?(?:my questions|replies|(?:python )?code|python))?"
    r"(?=[,.!]|$| (?:use|always|never|please|don't|do|keep)\b)"
    r"|(?<=thing )(?:that )?you (?:write|say|send)(?: (?:to |for )?me)?(?=[,.!]|$)"
    r"|if you (?:can|could|would|please|don't mind)(?=[,.!?]|$)"
    r"|even (?:if|when)\b[^,;]*|as if\b|for (?:example|instance)"
    r"|for the love of \w+|for \w+'s sake|for the (?:last|\w+th) time|for crying out loud|in other words"
    r"|in (?:the )?future|from (?:now|here) on|in (?:particular|addition)|(?:at|in) all (?:times|cases)"
    r"|under (?:any|no) circumstances|(?<=, )(?:especially|not even|even)\b[^,;]*)",
    re.I,
)
# Polite frames that hold an "if" or a "when" and set no condition, with the command that each amounts to.
_FRAMES = {
    r"\b(?:i (?:really )?(?:hate|dislike|don't like|do not like|can't stand)(?: it)?|it (?:annoys|bugs|bothers) me)"
    r" when you\b": "do not",
    r"\b(?:(?:i'd|i would) (?:\w+ )?(?:appreciate|prefer|like|love)(?: it)?|it(?:'d| would) (?:help|be \w+)) if you"
    r" (?:didn't|did not|wouldn't|stopped)\b": "do not",
    r"\b(?:(?:i'd|i would) (?:\w+ )?(?:appreciate|prefer|like|love)(?: it)?|it(?:'d| would) (?:help|be \w+)) if you"
    r"(?: could| would)?\b": "please",
    r"\bi (?:like|love|prefer) it when you\b": "please",
    r"\b(?:(?<=avoid)|(?<=never)|(?<=instead)):": "",
    r"(?<![\w*])\*\*(?=\w[^*\n]{0,60}\*\*)|(?<=\w)\*\*(?![\w*])": "",
}
_EXCEPTION = r"unless|except|excluding(?! \d)|other than|apart from|aside from|only (?:if|when|for)"
_CONDITION = re.compile(
    rf"\b(?:{_EXCEPTION}|if|when(?:ever)?|while|where(?:ver)?(?! x\b)"
    r"|until|once (?:i|you|we)|as (?:needed|long as|appropriate)"
    r"|in case|depending|sometimes|usually|generally|normally|typically|occasionally|rarely|mostly|sparingly|by default"
    r"|ideally|in general|for this one|this time|just this once|most of|every (?:other|now))\b",
    re.I,
)
_CONDITION_IN_REQUEST = re.compile(
    rf"\b(?:{_EXCEPTION})\b|^(?:if|when)\b|\b(?:if|when\w*) (?:i|you|it|there|asked|possible|needed|\w+ing)\b", re.I
)
_ONLY_AN_EXCEPTION = re.compile(rf"(?:but |and )?(?:{_EXCEPTION}|the (?:only )?exception|otherwise)\b", re.I)
_OPENS_WITH_LIMIT = re.compile(
    r"(?:and |but |also,? )?(?:if|when\w*|while|unless|in|for|on|with|during|to)\b[^,:]*", re.I
)
_PERMISSION = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:(?:is|are|'s|'re) (?:\w+(?<!not)(?<!never) )?(?:fine|ok|okay|alright|welcome)"
    r"|you (?:can|may)(?!'t| not| never| only| stop| drop| skip| lose)|feel free|go ahead|don't mind)\b",
    re.I,
)
_WITHDRAWAL = re.compile(
    r"\b(?:used to|never ?mind|(?:forget|ignore|scrap|cancel"
    r"|drop) (?:what|that|the rule|my)|take back|no longer (?:need"
    r"|have) to|(?:don't|do not|doesn't|does not) (?:need|have) to|no need to|needn't|(?:didn't|never|not) (?:say|said"
    r"|saying|ask|asked|asking|tell|told) (?:you |for |to |no )|not (?:required|necessary)|optional)",
    re.I,
)
_STATEMENT = re.compile(
    r"(?:but |and |because |since )?(?:i|we|my|our|the|this|that|these|those|there|here|it|he|she|they|you|your|his|her"
    r"|their|has|had|was|is|which|because|since)\b",
    re.I,
)
_WISH = re.compile(
    r"\b(?:should\w*|must\w*|shall|needs?|wants?|like|love|prefers?"
    r"|rather|hates?|dislikes?|detest|loathe|stand|sick|tired"
    r"|fan|sure|ensure|please|pls|cannot|can't|can (?:not|only|stop|drop|skip|lose)|may not|allowed|ha(?:ve|s) to"
    r"|(?:are|is) (?:not )?to|required|expect|we use (?:british|american|uk|us)"
    r"|told you|asked you|i said|stop|annoying|distracting|banned|forbidden)\b",
    re.I,
)

_DETERMINER = r"(?:(?:the|your|my|our|an?|all|any|each|every|of|future|entire|whole|this|these|both|only|such) )*+"
_TARGET = re.compile(
    r"(?:\b(?:in|for|on|inside|during|about|from|after|before"
    r"|around|to(?= \w+s\b)|keep|make|write|format|put|limit|return"
    r"|spell|wrap|give(?: me)?|send|answer(?= \w+ questions)|end"
    r"|finish|start|begin|close|sign(?: off)?+|i (?:want|like|prefer)"
    rf"|(?:add|include|with)(?= an? )) {_DETERMINER}([a-z][\w-]*+))"
    rf"|^{_DETERMINER}([a-z][\w-]*+)(?=(?: \w+){{0,2}} (?:should|must|needs? to|ha(?:ve|s) to)\b|:)",
    re.I,
)
_GENRES = re.compile(
    r"\b(e-?mails|posts|reports|summaries|tweets|articles|essays|notes|docs|documents|reviews|recipes|slides|tickets"
    r"|commits?|slack|sms|customers|clients)\b",
    re.I,
)
_WHOLE = re.compile(
    rf"{REPLY}|me|us|you|i|we|there|here|now|good|ever|once|all"
    r"|any\w*|sure|with|without|by|to|in|as|at|of|and|or|no|not"
    r"|off|using|use|saying|including|adding|that|from|is|like|please"
    r"|also|note|rule|reminder|remember|important|total|length|number|chat"
    r"|conversation|clarity|readability|consistency|brevity|short\w*|brief\w*|concise\w*|simple|clear\w*|plain\w*|full"
    r"|complete|flowing|normal|proper|continuous|regular|valid|strict|raw|pure|double|square|format|form|style|place"
    r"|favou?r|mind|under|over|below|within|less|fewer|more|between|exactly|max\w*|min\w*|up|just|always|never|one|two"
    r"|three|four|five|six|seven|eight|nine|ten|twenty|fifty|hundred|single|words?|phrases?|terms?|keywords?|letters?"
    r"|prose|paragraphs|markdown|json|english|british|american|uk|spellings?|lower\S*|upper\S*|caps|capitals?|small"
    r"|quot\w+|bullet\w*|numbered|lists?|tables?|bold|italics?|emojis?|commas?|exclamation|em|semi\w*"
    r"|contractions|hashtags|links|end|start|beginning|very|user|users|assistant|agent|stop|avoid",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Clause:
    text: str
    nearby: str
    """The sentences around the clause, one to a line."""
    quotes: tuple[str, ...]
    in_task: bool
    """The text asks for one piece of work, so "the poem" is the whole reply."""
    conditional: bool
    targets: frozenset[str]
    """Words that seem to narrow the rule to a genre or a part: "in emails", "keep titles short"."""

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.finditer(pattern, self.text, re.I)

    def has(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.text, re.I)

    def unquote(self, text: str) -> str:
        return re.sub(QUOTE, lambda mark: self.quotes[ord(mark[0]) - _FIRST_QUOTE], text)

    def covers_reply(self, found: re.Match[str], allowed: str = "") -> bool:
        """Whether what was found applies to the whole of every reply. `allowed` matches targets that are no limit."""
        if not all(re.fullmatch(allowed, target) for target in self.targets):
            return False
        if not self.in_task:
            return True
        before = preceded_by(found, rf"\b({PART})(?: (?!and |with |then )[\w'-]+){{0,5}} ")
        part = before or followed_by(found, rf" (?:\w+ )?(?:in|for|on|of) (?:the |your |all )?({PART})\b")
        return not part or bool(re.fullmatch(allowed, part[1].lower()))

    @property
    def permits(self) -> bool:
        return bool(_PERMISSION.search(self.text))

    @property
    def is_only_an_exception(self) -> bool:
        return bool(_ONLY_AN_EXCEPTION.match(self.text))

    @property
    def instructs(self) -> bool:
        describes = _STATEMENT.match(self.text) and not _WISH.search(self.text) and not _COMMISSION.search(self.text)
        lenient = _WITHDRAWAL.search(self.text) or (self.permits and not self.has(r"^(?:no|don't|do not|never)\b"))
        return not (self.conditional or describes or lenient or _QUESTION.match(self.text))


def preceded_by(found: re.Match[str], pattern: str) -> re.Match[str] | None:
    return re.compile(rf"(?:{pattern})\Z", re.I).search(found.string, max(0, found.start() - 160), found.start())


def followed_by(found: re.Match[str], pattern: str) -> re.Match[str] | None:
    return re.compile(pattern, re.I).match(found.string, found.end())


def negated(found: re.Match[str]) -> bool:
    """Whether a negation governs this point, with no new phrase begun in between."""
    negation = r"\b(?:not|never|\w+n't|cannot|avoid|stop|quit|without|refrain|no|hate|dislike|instead of|rather than)"
    return bool(preceded_by(found, rf"{negation}(?: (?!(?:and|but|that|who|about|just) )[^\s,.:;]+){{0,7}} "))


def read_clauses(text: str, context: str | None) -> list[Clause]:
    masked, quotes = _mask_quotes(text)
    if context and context.strip():
        genre = rf"\b{re.escape(context.strip().removesuffix('s'))}s?(?: (?:posts?|messages?|articles?))?\b"
        masked = re.sub(genre, "replies", masked, flags=re.I)
    for frame, command in _FRAMES.items():
        masked = re.sub(frame, command, masked, flags=re.I)
    lines = [re.sub(r"^(?:[-*•]|\d+[.)]) ", "", line.strip()) for line in _SENTENCE_END.split(masked)]
    sentences = [sentence for line in lines if (sentence := _HARMLESS.sub("", line).strip(" ,"))]
    in_task = any(map(_asks, sentences)) and not any(_LASTING.search(line) for line in lines)
    clauses, heading = [], ""
    for index, sentence in enumerate(sentences):
        nearby = "\n".join(sentences[max(0, index - 12) : index + 20])[:4000]
        # "For emails, ..." limits its whole sentence, and "For emails:" limits all the lines beneath it.
        opening = _OPENS_WITH_LIMIT.match(sentence)
        limit = f"{heading} {opening[0] if opening else ''}".strip()
        # In the request itself, "for teenagers" and "while walking" give the subject.
        is_request = in_task and _asks(sentence)
        condition = _CONDITION_IN_REQUEST if is_request else _CONDITION
        for part in _CLAUSE_END.split(sentence):
            conditional = bool(condition.search(part) or condition.search(limit))
            targets = frozenset() if is_request else _targets(part, in_task) | _targets(limit, in_task)
            clauses.append(Clause(part.strip(), nearby, quotes, in_task, conditional, targets))
        if opening and sentence.endswith(":"):
            heading = opening[0]
    return clauses


def _asks(sentence: str) -> bool:
    return bool(_COMMISSION.search(sentence) or _QUESTION.match(sentence))


def _targets(text: str, in_task: bool) -> frozenset[str]:
    if in_task:
        return frozenset(genre.lower() for genre in _GENRES.findall(text))
    words = ((found[1] or found[2]).lower() for found in _TARGET.finditer(text))
    narrower = frozenset(word for word in words if not _WHOLE.fullmatch(word.split("-")[0]))
    return narrower | _targets(text, in_task=True)


def _mask_quotes(text: str) -> tuple[str, tuple[str, ...]]:
    quotes: list[str] = []

    def mask(found: re.Match[str]) -> str:
        quotes.append(found[1] or found[2] or found[3])
        ends_sentence = quotes[-1][-1] in ".!?" and re.match(r" +[A-Z]", found.string[found.end() : found.end() + 4])
        return chr(_FIRST_QUOTE + len(quotes) - 1) + ("." if ends_sentence else "")

    plain = re.sub(r"```.*?(?:```|\Z)", "\n", re.sub(QUOTE, "", text), flags=re.S)
    masked = _QUOTATION.sub(mask, plain).translate(_PLAIN_LETTERS)
    masked = re.sub(r"\b(do|does|ca|should|wo)nt\b", r"\1n't", masked, flags=re.I)
    # What follows a colon is often set on a line of its own.
    masked = re.sub(rf"(?i:((?:with|phrase|question|sentence|words?):))\s+(?=[\w{QUOTE[1:-1]}])", r"\1 ", masked)
    return re.sub(r"[^\S\n]+", " ", masked), tuple(quotes)
