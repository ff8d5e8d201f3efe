"""Replaying a drafter that a test has made itself."""

from rest_demo.core.drafting.drafter import Drafter
from rest_demo.evaluation.case import Case
from rest_demo.evaluation.measurement import Measurement
from rest_demo.evaluation.replay import Trial, replay_all


def replay(drafter: Drafter, case: Case, name: str = "") -> Measurement:
    (replayed,) = replay_all([Trial(lambda _: drafter, drafter.resources, name)], [case])
    return replayed.measured()
