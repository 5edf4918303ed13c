"""The CPU time of `check` and `vectors judge` in process. They have no peer."""

import json
import tempfile
from itertools import count
from pathlib import Path

from timing import seconds

from lqcert.conformance import check, check_answers, export_vectors


def main() -> None:
    seeds = count(1000)

    def fresh(profile: str, only: str | None = None) -> int:
        """A new seed each time, so that no verified answer is reused."""
        record = check("scipy", profile=profile, seed=next(seeds), only=only)
        return sum(entry["cases"] for entry in record.checks.values())

    cases = fresh("quick", "*.value")
    ours = seconds(lambda: fresh("quick", "*.value"))
    print(f"check, {cases} fresh verified cases of all functions: {ours:.3g} s")
    with tempfile.TemporaryDirectory() as folder:
        vectors, answers = Path(folder, "vectors.json"), Path(folder, "answers.json")
        total = export_vectors(vectors)
        expected = {vector["id"]: vector["expected"] for vector in json.loads(vectors.read_text())["vectors"]}
        answers.write_text(json.dumps({"format": 1, "answers": expected}))
        ours = seconds(lambda: check_answers(vectors, answers))
    print(f"vectors judge, {total} vectors: {ours:.3g} s")
    for profile in ("quick", "ci"):
        ours = seconds(lambda profile=profile: fresh(profile))
        print(f"check scipy --profile {profile}: {ours:.3g} s")


if __name__ == "__main__":
    main()
