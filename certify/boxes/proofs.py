"""Stability, the worst loss and the largest stable scaling of a box. Searches suggest, and these prove."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from lqcert.certify.boxes.picture import picture
from lqcert.certify.boxes.plants import Plants, Values
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.certify.work import Witness
from lqcert.formats.numbers import exact_number
from lqcert.reference.arithmetic import Balls, Floats
from lqcert.reference.boxes import approx_search
from lqcert.reference.boxes.approx_search import LARGEST_SCALE, usual_degree, work_per_piece
from lqcert.reference.boxes.bernstein import Piece
from lqcert.reference.boxes.partition import OPEN, cube, pieces, share
from lqcert.reference.errors import EffortError

# Multiplications, for each unit of effort. They count work and not time.
_REQUIRED_WORK, _OPTIONAL_WORK = 2**35, 2**31
_BRACKET = "a search bounds it from one side, and a proof from the other"
_ONE = Fraction(1)


def _listed(values: Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


class BoxProofs(Plants):
    @cached_property
    def _degree(self) -> int:
        return usual_degree(self.family)

    def _most_pieces(self, work: int) -> int:
        return work * self.work.settings.effort // work_per_piece(self.family, self._degree)

    def _is_unstable(self, point: Floats) -> bool:
        return not self.is_stable(self.written([*map(Fraction, point.tolist())]))

    def _unstable_near(self, point: Floats | None, slack: Fraction = Fraction(0)) -> Values | None:
        return (
            None if point is None else self.shortest(point, lambda values: not self.is_stable(values), slack)
        )

    @np.errstate(all="ignore")
    def _proved_pieces(self, scale: Fraction, cuts: list[int]) -> list[tuple[Piece, bool]]:
        """Each piece, and whether its poles avoid the boundary. If all do, the middle decides."""
        family = self.family
        return [
            (piece, wanted and family.avoids_boundary(piece, family.approx_witness(piece, self._degree)))
            for piece, wanted in pieces(cube(family.variables, scale), cuts)
        ]

    def _search_stability(self) -> Witness:
        if not (most := self._most_pieces(_REQUIRED_WORK)):
            raise EffortError("one piece of this box is past the effort limit")
        cuts, unstable, _ = approx_search.approx_cover(
            self.family, _ONE, self._degree, most, self._is_unstable
        )
        return {"cuts": cuts, "unstable": self._unstable_near(unstable)}

    @cached_property
    def _stability(self) -> tuple[list[tuple[Piece, bool]], Values | None]:
        if not self.is_stable(self.middle):
            return [], self.middle
        witness = self.work.witness("robustly_stable", self._search_stability)
        values = witness["unstable"]
        if values is not None and (self.scale(values) > 1 or self.is_stable(values)):
            raise ValueError("the stated plant is stable, or outside the box")
        return self._proved_pieces(_ONE, witness["cuts"]), values and {
            name: values[name] for name in self.box.names
        }

    @property
    def _is_proved(self) -> bool:
        parts, unstable = self._stability
        return unstable is None and all(clear for _, clear in parts)

    def robustly_stable(self) -> Finding:
        parts, unstable = self._stability
        if unstable is not None:
            reason = f"The loop is not stable at {_listed(unstable)}."
            return refuted(reason, facts={"unstable_at": unstable})
        if self._is_proved and "controller_dt" in self.work.case.problem.extras:
            return undecided(
                "The continuous loop is stable on the box, but the sampled one is judged only at its middle.",
                "Give the plant in discrete time, or certify with uncertain and with controller_dt in turn.",
            )
        if self._is_proved:
            reason = "The nominal loop is stable, and no pole reaches the boundary anywhere in the box."
            return proved(reason)
        unclear = [piece for piece, clear in parts if not clear]
        rest = sum(share(piece, cube(len(self.box.names), _ONE)) for piece in unclear)
        ends = [
            self.box.values([extreme(piece[i][side] for piece in unclear) for i in range(len(unclear[0]))])
            for side, extreme in enumerate((min, max))
        ]
        where = ", ".join(
            f"{float(ends[0][name]):.6g} ≤ {name} ≤ {float(ends[1][name]):.6g}" for name in self.box.names
        )
        return undecided(
            f"No unstable plant was found, but about {about(100 * rest)}% of the box has no proof. "
            f"It lies in {where}.",
            f"Raise the effort, as with --effort {8 * self.work.settings.effort}, or narrow the ranges. "
            "A pole may come very near the boundary there.",
        )

    def _search_worst(self) -> Witness:
        cuts = self.work.witness("robustly_stable", self._search_stability)["cuts"]
        most = self._most_pieces(_OPTIONAL_WORK) // 3
        cuts, bound, point = approx_search.approx_worst_loss(self.family, cuts, self._degree, most)
        at = self.written([*map(Fraction, point.tolist())])
        # The bound has room for another machine's rounding.
        return {"cuts": cuts, "bound": f"{bound * (1 + 2e-5):.6g}", "at": at}

    @cached_property
    def _worst(self) -> tuple[Values, Fraction]:
        """The worst plant that was found, and a proved bound on the loss of all."""
        if not self._is_proved:
            raise NotApplicable("The box is not proved to be stable.")
        witness, family = self.work.witness("worst_case", self._search_worst), self.family
        if witness["bound"] == "inf":
            raise EffortError("no finite bound on the loss was found")
        bound = exact_number(witness["bound"])
        with np.errstate(all="ignore"):
            for piece, _ in pieces(cube(family.variables, _ONE), witness["cuts"]):
                guesses = (family.approx_witness(piece, self._degree, of_loss=flag) for flag in (False, True))
                if not family.loss_bound(piece, *guesses) <= bound:
                    raise EffortError("the stated bound on the loss could not be proved")
        if self.scale(witness["at"]) > 1:
            raise ValueError("the stated plant is outside the box")
        return witness["at"], bound

    def worst_case(self) -> Finding:
        at = ", ".join(f"{name} = {float(exact_number(self._worst[0][name])):.6g}" for name in self.box.names)
        return proved(f"The worst plant that was found has about {at}.")

    def worst_loss(self, balls: Balls) -> Value:
        if self._stability[1] is not None:
            return Value(math.inf)
        at, bound = self._worst
        return Value(self.response(at, balls).loss(balls, self.system.discrete).hull(bound), bracket=_BRACKET)

    def _search_scaling(self) -> Witness:
        known = self._stability[1]
        scale, cuts, unstable = approx_search.approx_largest_scale(
            self.family,
            int(self._is_proved),
            self._degree,
            self._most_pieces(_OPTIONAL_WORK),
            self._is_unstable,
            None if known is None else np.array(self.point(known), dtype=float),
        )
        return {
            "scale": str(scale),
            "cuts": cuts,
            "unstable": self._unstable_near(unstable, Fraction(1, 10**4)),
        }

    @cached_property
    def _scaling(self) -> tuple[Fraction, Fraction, Values | None]:
        """Bounds on the largest stable scaling, up to `LARGEST_SCALE`, and the plant that limits it."""
        if not self.is_stable(self.middle):
            raise NotApplicable("The nominal loop is not stable.")
        witness = self.work.witness("box_scaling", self._search_scaling)
        scale, values = exact_number(witness["scale"]), witness["unstable"]
        if not 0 <= scale <= LARGEST_SCALE or (values is not None and self.is_stable(values)):
            raise ValueError("the stated scale is out of range, or the stated plant is stable")
        if scale and (
            OPEN in witness["cuts"]
            or not all(clear for _, clear in self._proved_pieces(scale, witness["cuts"]))
        ):
            raise EffortError("the stated scaling could not be proved")
        upper = (
            Fraction(LARGEST_SCALE) if values is None else min(self.scale(values), Fraction(LARGEST_SCALE))
        )
        return (
            max(scale, Fraction(self._is_proved)),
            upper,
            values and {name: values[name] for name in self.box.names},
        )

    def box_scaling(self) -> Finding:
        lower, _, unstable = self._scaling
        limit = (
            f"It is not stable at {_listed(unstable)}."
            if unstable
            else f"No unstable plant was found up to a factor of {LARGEST_SCALE}, where the search ends."
        )
        return proved(
            f"The loop is stable on the box scaled by {float(lower):g} about its middle. {limit}",
            exhibits=[picture(self, *self._stability, lower)],
        )

    def stable_scaling(self, balls: Balls) -> Value:
        lower, upper, _ = self._scaling
        return Value(balls.number(lower).hull(upper), nonnegative=True, bracket=_BRACKET)
