"""Turn failures and corrections into cases."""

from hardwon.improve.casemaking.making import bare_case, make_cases

__all__ = ["bare_case", "make_cases"]
