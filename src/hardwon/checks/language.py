"""Tell when a draft is plainly not in the language that was asked for."""

import re
import unicodedata
from collections import Counter

from hardwon.checks.prose import prose

_BY_SCRIPT = {
    "ARABIC": "arabic persian farsi urdu",
    "BENGALI": "bengali",
    "CJK": "chinese mandarin",
    "CJK HIRAGANA KATAKANA": "japanese",
    "CYRILLIC": "russian ukrainian bulgarian",
    "DEVANAGARI": "hindi marathi nepali",
    "GREEK": "greek",
    "GUJARATI": "gujarati",
    "GURMUKHI ARABIC": "punjabi",
    "HANGUL": "korean",
    "HEBREW": "hebrew",
    "KANNADA": "kannada",
    "MALAYALAM": "malayalam",
    "TAMIL": "tamil",
    "TELUGU": "telugu",
    "THAI": "thai",
    "LATIN": "english french german spanish portuguese italian dutch swedish danish norwegian finnish polish czech "
    "hungarian romanian turkish vietnamese indonesian swahili",
}
SCRIPTS = {language: scripts.split() for scripts, languages in _BY_SCRIPT.items() for language in languages.split()}

_COMMON_WORDS = {
    "english": "the and of to is that it you with this are was have your be not will can from they what which would",
    "french": "le la les de des du et est un une que qui dans pour pas vous je il ce sur avec sont au en nous",
    "german": "der die das und ist nicht ein eine zu mit den von sie ich auf für sich dem auch sind wir es",
    "spanish": "el la los las de del y es un una que en por para con no se su al como más está son lo",
    "portuguese": "o os as de do da dos e é um uma que em por para com não se seu ao como mais está são você no na",
    "italian": "il la le gli di del della e è un una che per con non si sono come più nel al lo anche",
    "dutch": "de het een en van is dat niet te op voor met zijn je ik er ook aan wij naar die",
}


def check_language(draft: str, *, language: str) -> str | None:
    text = prose(draft).lower()
    scripts: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, text)).items():
        scripts[unicodedata.name(letter, "?").split()[0]] += count
    expected = sum(scripts[script] for script in SCRIPTS[language])
    wrong_script = scripts.total() >= 20 and expected < 0.15 * scripts.total()
    if wrong_script or (SCRIPTS[language] == ["LATIN"] and _reads_as_another(text, language)):
        return f"Write in {language.title()}: the draft is in another language."
    return None


def _reads_as_another(text: str, language: str) -> bool:
    words = Counter(re.findall(r"\w+", text))
    hits = {name: sum(words[word] for word in common.split()) for name, common in _COMMON_WORDS.items()}
    # A language with no list shares short words with its neighbours, so only English can be told from it.
    rival = max(hits.values()) if language in hits else hits["english"]
    return rival >= max(3, 0.2 * words.total()) and rival > 3 * hits.get(language, 0)
