"""Turn failures and corrections into cases."""

from hardwon.improve.casemaking.making import make_cases

__all__ = ["make_cases"]
