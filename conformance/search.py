"""The cases of a check, of which some follow from what the earlier ones showed."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from lqcert.conformance.runner import CheckRun
from lqcert.properties.answers import Case
from lqcert.properties.cases import seeded
from lqcert.properties.functions import SCALE, STRUCTURE
from lqcert.properties.scales import sweep
from lqcert.properties.variations import Recipe, Varied, planned, random_step, varied

_LEAST_CASES = 16
_LEADERS = 5
# Larger cases cost too much to climb from.
_LARGEST_CLIMBED = 9
# A branch is rare if at most this share of the cases runs it.
_RARE = 0.1


def cases_of(run: CheckRun, count: int, seed: int) -> Iterator[Case]:
    """For a profile of `count` cases. The run must try each case before it asks for the next."""
    check, declaration = run.check, run.implementation.declaration
    place = check.function, declaration.scope, seed, declaration.conventions.get(check.function.name, ())
    searched = max(count - 2 * _LEAST_CASES, _LEAST_CASES)
    if check.property is SCALE:
        yield from islice(sweep(*place), max(searched * 3 // 4, _LEAST_CASES))
    elif check.property is STRUCTURE:
        yield from filter(None, islice(planned(*place), searched))
        yield from _climb(run, searched // 3, seed)
    else:
        yield from check.cases(declaration, count, seed)


def _promising(run: CheckRun, turn: int) -> list[Varied]:
    """The cases of the worst error ratios; in turn with those that run rare branches, or that are swamped."""
    trials = [
        (case, outcome)
        for case, outcome in run.trials
        if isinstance(case, Varied) and case.order <= _LARGEST_CLIMBED and not outcome.shared
    ]
    if turn % 3 == 1:
        hits = Counter(branch for branches in run.branches.values() for branch in branches)
        rare = {branch for branch, number in hits.items() if number <= _RARE * len(run.trials)}
        if found := [case for case, _ in trials if not rare.isdisjoint(run.branches.get(case, ()))]:
            return found
    if turn % 6 == 2 and (found := [case for case, outcome in trials if outcome.status == "inconclusive"]):
        return found
    return [case for case, outcome in sorted(trials, key=lambda trial: -(trial[1].ratio or 0))[:_LEADERS]]


def _climb(run: CheckRun, turns: int, seed: int) -> Iterator[Case]:
    function, scope = run.check.function, run.implementation.declaration.scope
    for turn in range(turns):
        choose = seeded(seed, function.name, "climb", turn)
        if not (starts := _promising(run, turn)):
            return
        start: Varied = choose(starts)
        recipe, step = start.recipe, random_step(function, scope, choose)
        redrawn = tuple(choose((each, each._replace(salt=step.salt))) for each in recipe.steps)
        neighbours: list[Recipe] = [
            recipe._replace(steps=(*recipe.steps, step)),
            recipe._replace(steps=redrawn),
            recipe._replace(parent=choose(range(18)), steps=redrawn),
        ]
        chosen = choose([each for each in neighbours if each != recipe])
        if (case := varied(function, scope, chosen, start.conventions)) and case not in run.branches:
            yield case
