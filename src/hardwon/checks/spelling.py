"""Tell British spelling from American, for words where one form is wrong in the other variety.

Words that are right in both with different meanings (program, meter, check, tire, license, practice, story) are
flagged in one direction only, or not at all.
"""

import re
from functools import cache

from hardwon.checks.prose import Span, locate, prose

_OUR = """arbo ardo armo behavio cando clamo colo demeano endeavo favo fervo flavo harbo hono humo labo misdemeano
neighbo odo parlo ranco rumo savo savio splendo succo tumo valo vapo vigo discolo dishono misbehavio multicolo
unfavo watercolo belabo disfavo enamo tricolo unsavo"""
_RE = """amphitheat calib cent centilit centimet epicent fib kilomet lacklust lit lust meag millilit millimet nanomet
sab scept somb spect theat"""
_DOUBLE_L = """cancel channel counsel dial duel equal fuel funnel grovel jewel label level marshal marvel model
panel pedal quarrel refuel relabel remodel rival shovel signal snorkel spiral swivel total travel tunnel unravel
barrel bevel chisel dishevel enamel gruel pencil revel shrivel stencil trial unequal unlabel unrival"""
_PAIRS = """aging:ageing airplane:aeroplane aluminum:aluminium anemia:anaemia anemic:anaemic anesthesia:anaesthesia
anesthetic:anaesthetic cozy:cosy counselor:counsellor defense:defence
defenseless:defenceless diarrhea:diarrhoea enroll:enrol enrollment:enrolment esophagus:oesophagus estrogen:oestrogen
fulfill:fulfil fulfillment:fulfilment gray:grey grayish:greyish gynecology:gynaecology hemoglobin:haemoglobin
hemorrhage:haemorrhage installment:instalment instill:instil jewelry:jewellery leukemia:leukaemia maneuver:manoeuvre
maneuvered:manoeuvred maneuvering:manoeuvring marvelous:marvellous mold:mould molded:moulded moldy:mouldy
mustache:moustache offense:offence orthopedic:orthopaedic pajamas:pyjamas pediatric:paediatric
pediatrician:paediatrician plow:plough plowed:ploughed pretense:pretence skeptic:sceptic skeptical:sceptical
skepticism:scepticism skillful:skilful skillfully:skilfully smolder:smoulder traveler:traveller jeweler:jeweller
willful:wilful woolen:woollen centered:centred centering:centring centerpiece:centrepiece fiberglass:fibreglass
anesthetize:anaesthetise anesthetized:anaesthetised anesthetist:anaesthetist councilor:councillor grayed:greyed
medalist:medallist panelist:panellist plowing:ploughing smoldering:smouldering tranquilizer:tranquilliser"""
_AMERICAN_ONLY = "catalog:catalogue cataloged:catalogued cataloging:cataloguing mollusk:mollusc omelet:omelette"
_BRITISH_ONLY = """check:cheque license:licence meter:metre practice:practise practiced:practised practicing:practising
program:programme tire:tyre curb:kerb draft:draught sulfur:sulphur artifact:artefact"""

_ISE_ENDINGS = r"[aeioy]l|all|[aeiou][nrt]|ern|gn|ic|og|[aeio]m|[io]d|ard|ath|phas|thes|tas|pt|tiv|erg|ort|rac"
_SUFFIX = r"(?:e[sdr]?|ers|ing|ingly|ations?|ational|abl[ey])"
_ISE = re.compile(rf"([a-z]{{2,}}(?:{_ISE_ENDINGS})i)s({_SUFFIX})|([a-z]*(?:anal|paral|catal)y)s(e[dr]?|ers|ing)")
_IZE = re.compile(rf"([a-z]{{2,}}(?:{_ISE_ENDINGS})i)z({_SUFFIX})|([a-z]*(?:anal|paral|catal)y)z({_SUFFIX})")
_SAME_IN_BOTH = re.compile(r"promis|premis|treatis|mortis|^demis|chemis|synthesizer|(?:pol|chrysal|clemat|clitor)ises")
_WORD = re.compile(r"(?<![\w/@#$\\])(?<!\w\.)[A-Za-z]{4,30}+(?![\w/=(\\]|\.\w)")
_QUOTATION = re.compile(r'"[^"\n]{1,500}+"|“[^“”\n]{1,500}+”|‘[^‘’\n]{1,200}+’|(?<!\w)\'\w[^\'\n]{0,200}+\'|^>.*', re.M)
_STARTS_SENTENCE = re.compile(r"(?:\A|[.!?:\n])[\s*_#\"“•\d.)-]*+\Z")
_NAME_GOES_ON = re.compile(r" (?:(?:for|of) )?[A-Z][a-z]")


def check_spelling(draft: str, *, variety: str) -> str | None:
    found = misspellings(draft, variety)
    if not found:
        return None
    fixes = list(dict.fromkeys(f'"{right}" for "{draft[slice(*span)]}"' for span, right in found))
    return f"Use {variety.title()} spelling: write {', '.join(fixes[:8])} ({locate(draft, found[0][0])})."


def misspellings(draft: str, variety: str) -> list[tuple[Span, str]]:
    """Each word spelt the other way, with its right spelling. Names, code and quotations are left alone."""
    text = prose(draft)
    if not _QUOTATION.fullmatch(text.strip()):
        text = _QUOTATION.sub(lambda quotation: '"' * len(quotation[0]), text)
    shouted = text.isupper()
    found = []
    for word in _WORD.finditer(text):
        right = convert(word[0].lower(), variety)
        if right and shouted:
            found.append((word.span(), right.upper()))
        elif right and word[0].islower():
            found.append((word.span(), right))
        elif right and word[0].istitle() and not _is_name(text, word):
            found.append((word.span(), right.title()))
    return found


def convert(word: str, variety: str) -> str | None:
    """The spelling of a lowercase word in this variety, when it differs."""
    if listed := _listed(variety).get(word):
        return listed
    pattern, letter = (_IZE, "s") if variety == "british" else (_ISE, "z")
    found = pattern.fullmatch(word)
    if found and not _SAME_IN_BOTH.search(word):
        return letter.join(part for part in found.groups() if part)
    return None


def _is_name(text: str, word: re.Match[str]) -> bool:
    before = text[max(0, word.start() - 12) : word.start()]
    opens = _STARTS_SENTENCE.search(before if word.start() <= 12 else "x" + before)
    titled = before.endswith(("Mr. ", "Ms. ", "Mrs. ", "Dr. "))
    return not opens or titled or bool(_NAME_GOES_ON.match(text, word.end()))


@cache
def _listed(variety: str) -> dict[str, str]:
    endings = ["", "s", "ed", "ing", "ings", "ful", "fully", "less", "able", "ably", "ite", "ites", "itism", "er"]
    endings += ["ers", "hood", "hoods", "ly", "al", "ally", "y"]
    pairs = [(f"{stem}r{end}", f"{stem}ur{end}") for stem in _OUR.split() for end in endings]
    pairs += [(f"{stem}er{end}", f"{stem}re{end}") for stem in _RE.split() for end in ("", "s")]
    pairs += [(stem + end, f"{stem}l{end}") for stem in _DOUBLE_L.split() for end in ("ed", "ing")]
    for pair in f"{_PAIRS} {_AMERICAN_ONLY if variety == 'british' else _BRITISH_ONLY}".split():
        american, british = pair.split(":")
        pairs += [(american, british), (f"{american}s", f"{british}s")]
    if variety == "british":
        return {american: british for american, british in pairs if american not in ("humoral", "tumoral")}
    return {british: american for american, british in pairs}
