"""`check` in process, against the rates that it is meant to reach."""

import json
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from timing import Row, seconds

from lqcert.conformance import check, check_answers, export_vectors


def rows() -> Iterator[Row]:
    seeds = count(1000)

    def fresh(profile: str, only: str | None = None) -> int:
        """A new seed each time, so that no verified answer is reused."""
        record = check("scipy", profile=profile, seed=next(seeds), only=only)
        return sum(entry["cases"] for entry in record.checks.values())

    cases = fresh("quick", "*.value")
    ours = seconds(lambda: fresh("quick", "*.value"))
    yield Row(f"`check`: {cases} fresh verified cases, of all functions", "50 a second", ours, cases / 50, 1)
    with tempfile.TemporaryDirectory() as folder:
        vectors, answers = Path(folder, "vectors.json"), Path(folder, "answers.json")
        total = export_vectors(vectors)
        expected = {vector["id"]: vector["expected"] for vector in json.loads(vectors.read_text())["vectors"]}
        answers.write_text(json.dumps({"format": 1, "answers": expected}))
        ours = seconds(lambda: check_answers(vectors, answers))
    yield Row(f"`vectors judge`: {total} vectors, read and judged", "500 a second", ours, total / 500, 1)
    for profile, limit in (("quick", 10), ("ci", 60)):
        ours = seconds(lambda profile=profile: fresh(profile))
        yield Row(f"`check scipy --profile {profile}`", f"{limit} s", ours, limit, 1)
