"""A ready agent for coding and open problems, which is graded, learns, and rewrites itself on evidence."""

from hardwon.apps.solver.analysis import Analysis
from hardwon.apps.solver.app import load as load
from hardwon.apps.solver.refining import improve_code
from hardwon.apps.solver.results import CodeChange, Grading, GradingError, Solution, WorkflowError
from hardwon.apps.solver.solver import Solver

__all__ = [
    "Analysis",
    "CodeChange",
    "Grading",
    "GradingError",
    "Solution",
    "Solver",
    "WorkflowError",
    "improve_code",
]
