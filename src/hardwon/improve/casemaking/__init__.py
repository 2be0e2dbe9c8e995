"""Turn failures and corrections into cases."""

from hardwon.improve.casemaking.making import case_of, make_cases

__all__ = ["case_of", "make_cases"]
