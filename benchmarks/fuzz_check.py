"""Fuzz what `check` reads: a worker's replies, and files of vectors, answers and known failures.

    python benchmarks/fuzz_check.py [COUNT [SEED]]

Any exception but the one that gives a clear message is a fault, and ends the run with its input.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from lqcert.conformance import check_answers, export_vectors, protocol
from lqcert.conformance.declaration import declaration_from
from lqcert.conformance.suite import Suite
from lqcert.formats.errors import InputError
from lqcert.properties.implementations import BreakdownError, OutOfScopeError, RefusalError

CLEAR = (InputError, BreakdownError, OutOfScopeError, RefusalError)
REPLIES = ("7 ok 2 2 1 -0.5 3e-9 Inf 1 1 4", "7 error singular", "7 unsupported")
GREETING = "0 hello 1 lyapunov dtype=float32 max_order=4 accuracy=1e-3 conventions=u=-Kx,lyapunov:negated"
WORDS = (
    "",
    "0",
    "-1",
    "999999",
    "9" * 5000,
    "1e999",
    "nan",
    "٣",
    "1_0",
    "=",
    "dtype=(,",
    "max_order=nan",
    "\0",
    ":",
)
VALUES = (
    None,
    True,
    0,
    -1,
    0.5,
    1e308,
    1e-320,
    10**400,
    "",
    "inf",
    "x",
    [],
    {},
    [[]],
    [[1, 2], [3]],
    [[[1]]],
    [[0]],
)


def mutated_line(line: str, generator: random.Random) -> str:
    words = line.split()
    for _ in range(generator.randint(1, 3)):
        place = generator.randrange(len(words) + 1)
        words[place : place + generator.randint(0, 2)] = [generator.choice((*WORDS, *words))]
    text = " ".join(words)
    return text[: generator.randint(0, 4 * len(text))]


def mutated(value: Any, generator: random.Random) -> Any:
    """The document with one part, at any depth, replaced or left out."""
    if not isinstance(value, dict | list) or not value or generator.random() < 0.1:
        return generator.choice(VALUES)
    copy = value.copy()
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key = generator.choice([*keys, *(key for key in keys if isinstance(value[key], dict | list))])
    if generator.random() < 0.08:
        del copy[key]
    else:
        copy[key] = mutated(value[key], generator)
    return copy


def fuzz(count: int, seed: int = 0) -> Counter[str]:
    generator, outcomes = random.Random(seed), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        paths = {kind: Path(name) / f"{kind}.json" for kind in ("vectors", "answers", "known")}
        export_vectors(
            paths["vectors"], only="lyapunov,riccati,oe_gradient,recondition,lqr_cost,lqr_pg", max_order=2
        )
        exported = json.loads(paths["vectors"].read_text())

        def read_files(kind: str) -> None:
            chosen = generator.sample(exported["vectors"], 2)
            documents = {
                "vectors": exported | {"vectors": chosen},
                "answers": {"format": 1, "answers": {vector["id"]: vector["expected"] for vector in chosen}},
                "known": {"format": 1, "lyapunov.value": "why", "riccati": {"value": "why"}},
            }
            documents[kind] = mutated(documents[kind], generator)
            for key, document in documents.items():
                text = json.dumps(document)
                paths[key].write_text(
                    mutated_line(text, generator) if key == kind and generator.random() < 0.1 else text
                )
            if kind == "known":
                Suite({}, known_failures=paths["known"])
            else:
                check_answers(paths["vectors"], paths["answers"]).to_json()

        for number in range(count):
            kind = ("reply", "greeting", "vectors", "vectors", "answers", "known")[number % 6]
            line = mutated_line(GREETING if kind == "greeting" else generator.choice(REPLIES), generator)
            try:
                if kind == "reply":
                    protocol.result(line, 7)
                elif kind == "greeting":
                    declaration_from(protocol.greeting(line)[1], "worker")
                else:
                    read_files(kind)
                outcomes[f"{kind} read"] += 1
            except CLEAR:
                outcomes[f"{kind} refused"] += 1
            except Exception as error:
                error.add_note(f"{kind}: {(paths[kind].read_text() if kind in paths else line)[:3000]}")
                raise
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz(*map(int, sys.argv[1:] or ["60000"]))))
