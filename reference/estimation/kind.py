"""How a plant and its filter or gain are read."""

from collections.abc import Container
from dataclasses import replace

from lqcert.reference.problems import Filter, Gain, Plant
from lqcert.reference.problems.keys import KEYS, key_table
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.shapes import fit

GAIN_KEYS = ("L", "L_predictor", "L_filter")


class Estimation(Kind):
    name = "estimation"
    system = Plant
    policies = (Filter, Gain)
    keys = key_table(
        *Plant.MATRICES,
        *Plant.OPTIONAL,
        "B_w",
        "Q_w",
        replace(KEYS["Q_w"], name="Q", usual_names=()),  # as `lqe` calls it
        replace(KEYS["dt"], default="continuous time"),
        *Filter.MATRICES,
        *GAIN_KEYS,
        "D",
        "D_K",
    )
    solver = "lqcert.reference.search.solve_filter:solve_filter"
    gain = "L"
    harmless = ("B",)  # known inputs do not change an estimation error

    def needs(self, given: Container[str]) -> list[str]:
        noise = "W1" if "W1" in given or "B_w" not in given else "Q" if "Q" in given else "Q_w"
        return ["A", "C", noise, "W2", *Filter.MATRICES * any(key in given for key in Filter.MATRICES)]

    def reads(self, merged: Merged) -> set[str]:
        if "B_w" not in merged:
            return set(self.keys) - {"Q", "Q_w"}
        return set(self.keys) - ({"Q"} - {_covariance_key(merged)})

    def misnamed(self, given: Container[str]) -> dict[str, str]:
        # For `lqe`, G is the matrix through which the noise enters.
        return {"G": "B_w"} if "G" in given and "W1" in self.missing(given) else {}

    def build(self, merged: Merged) -> tuple[Plant, Filter | Gain | None]:
        plant = _plant(merged)
        return plant, _estimator(merged, plant)


def _covariance_key(merged: Merged) -> str:
    return "Q" if "Q" in merged and ("Q_w" not in merged or merged.overrides("Q")) else "Q_w"


def _plant(merged: Merged) -> Plant:
    ways = [key for key in ("W1", "B_w") if key in merged]
    ways = [key for key in ways if merged.overrides(key)] or ways
    if len(ways) > 1:
        raise merged.entry("B_w").error("and W1 both give the process noise; keep W1, or B_w with Q_w")
    optional = merged.optional("G", "dt", *Plant.OPTIONAL)
    if ways != ["B_w"]:
        return Plant(**merged.required("A", "C", "W1", "W2"), **optional)
    merged.rename(_covariance_key(merged), "Q_w")
    return Plant.with_noise_input(**merged.required("A", "C", "B_w", "Q_w", "W2"), **optional)


def _estimator(merged: Merged, plant: Plant) -> Filter | Gain | None:
    parts = [key for key in Filter.MATRICES if key in merged]
    gains = [key for key in GAIN_KEYS if key in merged]
    if overriding := [key for key in gains if merged.overrides(key)]:
        parts, gains = [key for key in parts if merged.overrides(key)], overriding
    if len(policies := parts[:1] + gains) > 1:
        raise merged.entry(policies[1]).error(f"and {policies[0]} each give a filter; keep one of them")
    if parts:
        return Filter(**fit(merged.required(*Filter.MATRICES), plant.matrices()))
    if not gains:
        return None
    [key] = gains
    if key == "L" and plant.discrete:
        merged.notes.append(
            "L is read as the predictor gain, the one in A − L C. "
            "If it is the gain of the measurement update, name it L_filter."
        )
    L = fit(merged.required(key), plant.matrices())[key]
    return Gain(L, "filter" if key == "L_filter" else "predictor")


KIND = Estimation()
