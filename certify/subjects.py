"""Which claims go with which problem."""

from lqcert.certify.rules import Subject
from lqcert.certify.work import Case
from lqcert.reference.problems import Plant


def subject_of(case: Case) -> Subject:
    if isinstance(case.problem.system, Plant):
        from lqcert.certify.estimation.subject import subject
    else:
        from lqcert.certify.control.subject import subject
    return subject(case)


def all_claim_names() -> list[str]:
    from lqcert.certify.control.subject import CONTROLLER_CLAIMS
    from lqcert.certify.estimation.subject import ALL_CLAIMS

    return list(dict.fromkeys(rule.name for rule in (*ALL_CLAIMS, *CONTROLLER_CLAIMS)))
