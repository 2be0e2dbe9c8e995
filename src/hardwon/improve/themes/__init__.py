"""Find what failures have in common, with no model: themes, recurring confusions and tool steps."""

from hardwon.improve.themes.findings import Study, study
from hardwon.improve.themes.observations import Observation, observe

__all__ = ["Observation", "Study", "observe", "study"]
