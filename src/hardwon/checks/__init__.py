"""Machine tests of a draft: read from a rule, run, and where it is safe, mended."""

from hardwon.checks.conflict import conflicts
from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import register_check, run_check, validate_check
from hardwon.checks.repair import mend

__all__ = ["conflicts", "infer_checks", "mend", "register_check", "run_check", "validate_check"]
