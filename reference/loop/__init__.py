"""A plant with a controller around it, whatever it was designed for."""

from lqcert.reference.loop.closed_loop import Compensator, Loop
from lqcert.reference.loop.parts import DynamicController, LoopProblem, ObserverController, OutputFeedback

__all__ = ["Compensator", "DynamicController", "Loop", "LoopProblem", "ObserverController", "OutputFeedback"]
