"""Builders of valid inputs, and the Hypothesis strategies made from them.

A builder takes all its decisions through one function, `choose`, whose first option is always the simplest.
Hypothesis supplies that function in `drawn`, where the results shrink; `check` supplies a seeded one, so that
its verdicts depend on the seed alone.
"""
