"""Damage problem files at random: reading one must give a problem or a short InputError.

python benchmarks/fuzz_files.py [CASES] [SEED]
"""

import io
import json
import math
import random
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from lqcert import examples
from lqcert.formats.errors import InputError
from lqcert.formats.files import read_json
from lqcert.reference.loading import as_problem, assignments
from lqcert.reference.problems.keys import KEYS

TOKENS = [
    *(bytes([mark]) for mark in b"[]{}\"',;:=.-+eE/#%\n\r\t\\\0 01I*()\xff"),
    *(word.encode() for word in ("NaN", "inf", "null", "true", "1e999", "1e-999", "1/0", "−", "²", "\u2028")),
    *(b"9" * 5000, b"[" * 3000, b"\\ud800", b"\xff\xff\xff\x7f", b"\xef\xbb\xbf"),
]
NUMBERS = [
    0,
    1,
    -1,
    0.1,
    1e308,
    -1e308,
    5e-324,
    2**70,
    10**400,
    "1/3",
    "1e-9000",
    "1e9999",
    math.nan,
    math.inf,
]
ODDITIES = [None, True, "", "I", "0*I", "-I", "eye(2)", "diag(1, 2)", "[1 2; 3 4]", "[]", "x", [], [[]], {}]
NAMES = [*sorted(KEYS), "Af", "Ts", "N", "E", "format", "about", "filter", "x0", "gain", "a\nb", ""]
PLANT = {"A": -np.eye(2), "C": np.eye(2), "W1": np.eye(2), "W2": np.eye(2)}


def fuzz(cases: int, seed: int, mat_files: bool = True) -> Counter[str]:
    """How many cases were read, and how many refused. Anything else raises, with the case in a note."""
    # Each MAT-file costs a child process, and so as much time as hundreds of the others.
    samples = [sample for sample in _samples() if mat_files or sample[0] != ".mat"]
    documents = [json.loads(content) for suffix, content in samples if suffix == ".json"]
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        for case in range(cases):
            rng = random.Random(f"{seed} {case}")
            if rng.random() < 0.4:
                suffix, content = ".json", json.dumps(_edited(rng.choice(documents), rng)).encode()
            else:
                suffix, content = rng.choice(samples)
                content = _npz_damaged(content, rng) if suffix == ".npz" else _damaged(content, rng)
            try:
                outcomes[_outcome(Path(folder, f"case{suffix}"), content)] += 1
            except Exception as error:
                error.add_note(f"case {case} of seed {seed}, a {suffix} file: {content[:2000]!r}")
                raise
    return outcomes


def _outcome(path: Path, content: bytes) -> str:
    path.write_bytes(content)
    with suppress(InputError):
        json.dumps(read_json(path), allow_nan=False)
    try:
        if path.suffix == ".literal":
            problem = as_problem(PLANT, assignments([f"G={content.decode(errors='surrogateescape')}"]))
        elif path.suffix in (".csv", ".txt", ".npy"):
            problem = as_problem(PLANT, assignments([f"G={path}"]))
        else:
            problem = as_problem(path)
    except InputError as error:
        if len(str(error)) > 2500 or not error.source:
            raise AssertionError("the message is too long, or does not name its source") from error
        return "refused"
    if as_problem(json.loads(json.dumps(problem.to_json()))) != problem:
        raise AssertionError("the problem changed when written and read again")
    return "read"


def _samples() -> list[tuple[str, bytes]]:
    samples = [(Path(name).suffix, examples.path(name).read_bytes()) for name in examples.names()]
    for names in (["tracker", "tracker_gain"], ["shift_system"], ["dc_motor", "dc_motor_filter"]):
        samples.append((".json", json.dumps(as_problem(*map(examples.path, names)).to_json()).encode()))
    nested = {
        "plant": PLANT | {"A": scipy.sparse.csc_array(PLANT["A"]), "name": "x", "G": np.int16([[1, 2]])}
    }
    for suffix, write in [
        (".mat", lambda file: scipy.io.savemat(file, nested)),
        (".mat", lambda file: scipy.io.savemat(file, nested, do_compression=True)),
        (".mat", lambda file: scipy.io.savemat(file, nested["plant"], format="4")),
        (".npz", lambda file: np.savez(file, **PLANT, dt=0.1)),
        (".npz", lambda file: np.savez_compressed(file, **PLANT, G="I")),
        (".npy", lambda file: np.save(file, np.eye(2))),
        (".txt", lambda file: np.savetxt(file, np.eye(2), header="G")),
    ]:
        write(file := io.BytesIO())
        # The text at the start of a MAT-file holds the time, and a seed must always give the same cases.
        content = file.getvalue()
        samples.append(
            (suffix, b"MATLAB 5.0".ljust(116) + content[116:] if b"MATLAB" in content else content)
        )
    samples += [
        (".csv", text) for text in (b"1,2\n3,4.5\n", b'a;b\r\n"1,5";2\r\n', b",0,1\n0,1.5,2\n1,3,4\n")
    ]
    return samples + [
        (".literal", text) for text in (b"[1 2; 3 1/3]", b"[[1, 2]]", b"diag(1, 2)", b"3*eye(2)")
    ]


def _damaged(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice((1, 1, 2, 5))):
        at = rng.randrange(len(content) + 1)
        token = rng.choice((rng.choice(TOKENS), rng.randbytes(1)))
        head, tail = content[:at], content[at:]
        content = rng.choices(
            [head + token + tail[len(token) :], head + token + tail, head + tail[rng.randint(1, 8) :], head],
            weights=(6, 3, 2, 1),
        )[0]
    return content


def _npz_damaged(content: bytes, rng: random.Random) -> bytes:
    """Half of the time the damage is inside a member, under a correct checksum."""
    if rng.random() < 0.5:
        return _damaged(content, rng)
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        victim = rng.choice(old.infolist())
        for member in old.infolist():
            data = old.read(member)
            new.writestr(zipfile.ZipInfo(member.filename), _damaged(data, rng) if member is victim else data)
    return file.getvalue()


def _edited(value: Any, rng: random.Random) -> Any:
    """Valid JSON with one part removed, renamed, added or replaced."""
    if isinstance(value, dict) and value:
        key = rng.choice(list(value))
        others = {name: item for name, item in value.items() if name != key}
        name = rng.choice(NAMES)
        edits = [others, others | {name: value[key]}, value | {name: _anything(rng)}, {name: value}]
        return rng.choice(edits + 4 * [value | {key: _edited(value[key], rng)}])
    if isinstance(value, list) and value and rng.random() < 0.8:
        at = rng.randrange(len(value))
        return [*value[:at], _edited(value[at], rng), *value[at + 1 :]]
    return _anything(rng)


def _anything(rng: random.Random) -> Any:
    size = rng.choice((1, 2, 2, 5))
    matrix = [[rng.choice(NUMBERS[:7]) for _ in range(size)] for _ in range(rng.choice((1, size)))]
    symmetric = [[matrix[0][i] if i == j else matrix[0][0] for i in range(size)] for j in range(size)]
    return rng.choice([rng.choice(NUMBERS), rng.choice(NUMBERS), rng.choice(ODDITIES), matrix, symmetric])


if __name__ == "__main__":
    arguments = [int(argument) for argument in sys.argv[1:]]
    print(dict(fuzz(*arguments, *(100_000, 0)[len(arguments) :])))
