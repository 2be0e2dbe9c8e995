"""Run model-written Python under bubblewrap, never in a bare process."""

from hardwon.sandbox.results import CallResult, Ending, Grade, Limits
from hardwon.sandbox.running import call_function, require_sandbox, run_tests

__all__ = ["CallResult", "Ending", "Grade", "Limits", "call_function", "require_sandbox", "run_tests"]
