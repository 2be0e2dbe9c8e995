"""Look inside episodes, with no model, for errors, loops and missing steps, and weigh each against failure."""

from hardwon.improve.diagnosis.runs import Run, latest_runs, run_of
from hardwon.improve.diagnosis.weighing import diagnose

__all__ = ["Run", "diagnose", "latest_runs", "run_of"]
