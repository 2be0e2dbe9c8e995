"""Read and write sums of money, exactly."""

import re
from decimal import Decimal

from hardwon.files.text import quoted
from hardwon.records.errors import InputError

ZERO = Decimal("0.00")
_SYMBOLS = {"GBP": "£", "EUR": "€", "USD": "$"}
_MARK = r"[A-Z]{0,2}[$£€¥₹]|[A-Z]{3}"
_SUM = re.compile(
    rf"(?P<before>{_MARK})? ?"
    r"(?P<whole>[0-9]{1,12}|[1-9][0-9]{0,2}(?P<group>[,.' ’])[0-9]{3}(?:(?P=group)[0-9]{3}){0,2})"
    r"(?:(?P<point>[.,])(?P<cents>[0-9]{1,2})(?:(?<=[0-9]{2})00+)?)?"
    rf" ?(?P<after>{_MARK})?"
)
_AMBIGUOUS = re.compile(r"[0-9]{1,3}[.,][0-9]{3}")


def read_money(value: object) -> tuple[Decimal, str]:
    """A sum in whole cents, never negative, and the currency written beside it, if any."""
    text = " ".join(str(value)[:100].split())
    found = _SUM.fullmatch(text)
    if found is None or (found["point"] and found["point"] == found["group"]):
        raise InputError(f"{quoted(text)} is not a sum of money in whole cents. Write it like 34.50.")
    if not found["point"] and _AMBIGUOUS.fullmatch(found["whole"]):
        raise InputError(f"{quoted(text)} could be thousands, or a fraction of a cent. Write it like 1234.50.")
    amount = Decimal(f"{re.sub('[^0-9]', '', found['whole'])}.{found['cents'] or '':0<2}")
    return amount, found["before"] or found["after"] or ""


def show_money(amount: Decimal, currency: str) -> str:
    symbol = _SYMBOLS.get(currency.upper(), currency)
    return f"{amount:.2f} {symbol}" if symbol.isalpha() else f"{symbol}{amount:.2f}"
