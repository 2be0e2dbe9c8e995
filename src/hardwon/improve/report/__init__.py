"""The report on an agent: make one, keep it, and write it as a page."""

from hardwon.improve.report.archive import kept_report, kept_reports
from hardwon.improve.report.capabilities import capability_scores
from hardwon.improve.report.making import make_report
from hardwon.improve.report.page import as_html

__all__ = ["as_html", "capability_scores", "kept_report", "kept_reports", "make_report"]
