"""K as a regulator and L as an observer gain, each judged as it would be if it were given alone."""

from collections.abc import Iterator

from lqcert.certify.findings import Finding
from lqcert.certify.lqg.shared import ControllerWork
from lqcert.certify.subjects import subject_of
from lqcert.certify.work import ProofCase, Work, per_case
from lqcert.reference.loop import ObserverController
from lqcert.reference.problems import LQRProblem, Plant, Problem


@per_case
def _cases(work: ControllerWork) -> dict[str, ProofCase]:
    lqg, policy = work.system, work.policy
    # With correlated noises, the best controller with feedthrough is not a K behind a measurement update.
    if not isinstance(policy, ObserverController) or (policy.has_feedthrough and lqg.W12.any()):
        return {}
    regulator = Problem(LQRProblem(lqg.A, lqg.B, lqg.Q, lqg.R, dt=lqg.dt, N=lqg.N), policy.regulator)
    observer = Problem(Plant(lqg.A, lqg.C, lqg.W1, lqg.W2, dt=lqg.dt, W12=lqg.W12), policy.gain)
    return {"K": ProofCase(regulator, work.settings), "L": ProofCase(observer, work.settings)}


def own_findings(work: ControllerWork) -> Iterator[tuple[str, Finding]]:
    """The claim `optimal` for each gain that is given."""
    for name, case in _cases(work).items():
        rule = next(rule for rule in subject_of(case.problem).claims if rule.name == "optimal")
        yield name, rule.prove(Work(case, work.balls.bits))


def own_slips(work: ControllerWork) -> dict[str, str]:
    fitting: dict[str, str] = {}
    for name, finding in own_findings(work):
        case = _cases(work)[name]
        slips = (
            subject_of(case.problem).slips(Work(case, work.balls.bits))
            if finding.verdict == "refuted"
            else {}
        )
        fitting |= {f"{slip}_of_{name}": advice for slip, advice in slips.items()}
    return fitting
