"""Machine tests of a draft: read from a rule, run, and where it is safe, mended."""

from hardwon.learning.checks.conflict import conflicts
from hardwon.learning.checks.infer import infer_checks
from hardwon.learning.checks.kinds import register_check, run_check, validate_check
from hardwon.learning.checks.repair import mend

__all__ = ["conflicts", "infer_checks", "mend", "register_check", "run_check", "validate_check"]
