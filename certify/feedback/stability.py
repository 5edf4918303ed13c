"""The finding that a loop is stable, or is not."""

from lqcert.certify.findings import Finding, proved, refuted


def stability_finding(stable: bool, matrix: str, discrete: bool, remedy: str | None = None) -> Finding:
    region = "inside the unit circle" if discrete else "in the open left half-plane"
    if stable:
        return proved(f"Every eigenvalue of {matrix} lies {region}.")
    return refuted(f"An eigenvalue of {matrix} does not lie {region}.", remedy=remedy)
