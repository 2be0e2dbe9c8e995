"""Word lists: stop words, negations, irregular forms, numbers, and the names of days and months."""

_STOP_WORDS = """
a about above after again against all also am an and any are as at be because been before being below between both but
by can cannot could did do does doing done down during each either else ever few for from further had has have having he
her here hers herself him himself his how i if in into is it its itself just may me might more most much must my myself
neither no nor not now of off on once only onto or other our ours ourselves out over own same shall she should so some
such than that the their theirs them themselves then there these they this those through to too under until up upon us
very was we were what when where whether which while who whom whose why will with would you your yours yourself
yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

NEGATIONS = "no|not|never|stop|avoid|without|dont"
"""A pattern for the words that turn a rule round."""

# Forms that are as often another word (left, saw, rose, bit, lay) are not here.
_IRREGULAR = """
become:became begin:began,begun bend:bent bite:bitten blow:blew,blown break:broke,broken bring:brought build:built
burn:burnt buy:bought catch:caught child:children choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn
dream:dreamt drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought
find:found fly:flew,flown foot:feet forget:forgot,forgotten forgive:forgave,forgiven freeze:froze,frozen get:got,gotten
give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept knife:knives
know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
overcome:overcame pay:paid ride:rode,ridden ring:rang run:ran say:said see:seen seek:sought sell:sold send:sent
shake:shook,shaken shelf:shelves shoot:shot show:shown sing:sang,sung sink:sank,sunk sit:sat sleep:slept
speak:spoke,spoken spend:spent stand:stood steal:stole,stolen stick:stuck swim:swam,swum take:took,taken teach:taught
tear:tore,torn tell:told think:thought throw:threw,thrown tooth:teeth understand:understood wake:woke,woken
wear:wore,worn wife:wives win:won withdraw:withdrew,withdrawn woman:women write:wrote,written
"""
IRREGULAR_FORMS = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL_NUMBERS = {word: value for value, word in enumerate(_SMALL.split())}
TENS = {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)"
)
"""A pattern for a month's name, whole or cut short."""

# Search hashes this very text, so any edit makes every stored search row again.
TIME_WORDS = """
yesterday today tonight tomorrow ago last next recently week weekend month year monday tuesday wednesday thursday friday
saturday sunday january february march april june july august september october november december
"""
