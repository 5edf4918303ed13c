"""The output-estimation paper's examples, lemmas and misprints, each put to a certificate."""

from lqcert import examples
from lqcert.certify import certify
from lqcert.certify.symbolic.examples import IDENTITIES
from lqcert.formats.certificate import Certificate
from lqcert.formats.exhibits import Exhibit, Plot
from lqcert.formats.reproduction import Finding, Results
from lqcert.reference import Filter, as_problem
from lqcert.studies.evidence import Interval, by_counterexample, by_instances, enclosed, on_samples
from lqcert.studies.findings import band, curve, plot, table
from lqcert.studies.oe_samples import sample
from lqcert.studies.trials import StudyRun

SAMPLES = {False: 10, True: 60}  # by whether the size is full
LAM = "1e-4"
GAMMAS = (1, 3, 10, 30, 100, 300, 1000)

# By the identity or claim that tests each: its name, and the statement.
FAMILIES = {
    "example_3_1": ("Example 3.1", "For each ε > 0, the zero filter is stationary and not optimal."),
    "example_3_2": ("Example 3.2", "For each γ > 0, a controllable filter is stationary and not optimal."),
    "example_3_2_curvature": ("Flat saddle", "There, the Hessian's least eigenvalue tends to 0 as γ grows."),
    "observable_saddle": (
        "Observable saddle",
        "An observable filter, too, can be stationary and not optimal.",
    ),
}
GENERAL = {
    "path": ("Theorem 1(i)", "A path of informative filters joins any such filter to an optimal one."),
    "convex_program": ("Convex program", "A change of variables makes the problem convex."),
    "weak_pl_dcl": ("Theorem 3", "The gradient's norm is at least α_DCL × the gap."),
    "lemma_3_1": ("Lemma 3.1", "Optimal filters are informative, and informative ones controllable."),
    "lemma_3_2": ("Lemma 3.2, mended", "With Assumption 2.4, Z* ≻ 0 and no filter explains more."),
    "lemma_3_3": ("Lemma 3.3", "P* is positive definite, and equals Σ11 − Z*."),
    "corollary_3_1": ("Corollary 3.1", "The gap in the loss is at most the gap in L_λ."),
    "proposition_4_3": ("Proposition 4.3", "A polynomial bounds the closed loop's Lyapunov constant."),
    "bound_4_1": ("Bound (4.1), mended", "‖C_K‖ ≤ √(L_OE × ‖Σ⁻¹‖)."),
}
# By the example that tests each: its claim, its name, and the statement.
MISPRINTS = {
    "misprint_bound_4_1": ("bound_4_1_as_printed", "Bound (4.1)", "‖C_K‖ ≤ √(L_OE / ‖Σ⁻¹‖)."),
    "misprint_lemma_3_2_definite": (
        "lemma_3_2_as_printed",
        "Lemma 3.2, definiteness",
        "Under Assumptions 2.1 to 2.3, Z* ≻ 0.",
    ),
    "misprint_lemma_3_2_equality": (
        "lemma_3_2_as_printed",
        "Lemma 3.2, equality",
        "Z_K = Z* only for an optimal filter.",
    ),
    "misprint_theorem_1": (
        "theorem_1_as_printed",
        "Theorem 1(ii)",
        "An informative stationary filter is similar to the Kalman filter.",
    ),
}


def study(run: StudyRun) -> Results:
    """Nothing is stored between runs: each proof is made afresh."""
    count = SAMPLES[run.full]
    sampled = run.each(_certified_sample, [{"seed": run.seed, "index": index} for index in range(count)])
    return Results(
        settings={
            "examples": "G = I, which the paper leaves out; their files come with lqcert",
            "sampled cases": f"the first {count} plants and starts of oe-convergence, with λ = {LAM}",
        },
        findings=[
            *_examples(),
            *(on_samples(*words, sampled, claim) for claim, words in GENERAL.items()),
            _stationary_filters(),
            *(
                by_counterexample(name, statement, case, certify(examples.path(case), also=claim), claim)
                for case, (claim, name, statement) in MISPRINTS.items()
            ),
        ],
        exhibits=[*_curvature_exhibits(), *_path_plot(sampled)],
    )


def _certified_sample(seed: int, index: int) -> Certificate:
    return certify(*sample(seed, index), lam=LAM, also=list(GENERAL), digits=6)


def _examples() -> list[Finding]:
    instances = {identity.name: identity.instances for identity in IDENTITIES}
    return [
        by_instances(
            *words, [each._replace(label=each.label.replace("_", " ")) for each in instances[name]()]
        )
        for name, words in FAMILIES.items()
    ]


def _stationary_filters() -> Finding:
    """A random filter is not stationary, so these are two examples that are."""
    cases = [
        certify(examples.path(name), also="theorem_1")
        for name in ("misprint_theorem_1", "misprint_bound_4_1")
    ]
    return on_samples(
        "Theorem 1(ii), mended", "An informative stationary filter has the least loss.", cases, "theorem_1"
    )


def _least_eigenvalue(gamma: int) -> Interval:
    example = as_problem(examples.path("example_3_2"))
    K = example.policy
    assert isinstance(K, Filter)
    saddle = certify(example.system, Filter([[-2, 0], [gamma, -gamma]], K.B_K, K.C_K)).claims["saddle"]
    return enclosed(saddle["values"]["least_eigenvalue"])


def _curvature_exhibits() -> list[Exhibit]:
    least = {gamma: _least_eigenvalue(gamma) for gamma in GAMMAS}
    rows = [[str(gamma), str(interval)] for gamma, interval in least.items()]
    caption, columns = "Enclosed in ball arithmetic, and rounded outward.", ["γ", "Least eigenvalue"]
    depths = curve("enclosed", GAMMAS, [-float(interval.lower) for interval in least.values()], "points")
    bound = curve("the bound, 3/γ", GAMMAS, [3 / gamma for gamma in GAMMAS], "dashed")
    return [
        table("Example 3.2: the least eigenvalue of the Hessian", caption, columns, rows),
        plot("Example 3.2: the saddle flattens", "", ("γ", "−(least eigenvalue)"), [depths, bound], log="xy"),
    ]


def _path_plot(sampled: list[Certificate]) -> list[Plot]:
    paths = [
        c.claims["path"]["values"]["objective_gap"]["upper"] for c in sampled if c.verdict("path") == "proved"
    ]
    if not paths:
        return []
    shares = [[float(gap) / float(gaps[0]) for gap in gaps] for gaps in paths]
    times = [index / (len(shares[0]) - 1) for index in range(len(shares[0]))]
    series = [band("certified", times, shares, (0, 100)), curve("the bound, 1 − t", [0, 1], [1, 0], "dashed")]
    caption = "Median and range over the sampled cases. Each point is proved stable and informative."
    axes = "t", "gap in L_λ, as a share of the first"
    return [plot("The convex path to an optimal filter", caption, axes, series)]
