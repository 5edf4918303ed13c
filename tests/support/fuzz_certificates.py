"""Damages certificates at random. `verify` may refuse, fail or confirm one, and must do nothing else."""

import copy
import json
import random
from collections import Counter

from lqcert import examples
from lqcert.certify import InputError, certify, verify

SOURCES = [("example_3_2",), ("dc_motor", "dc_motor_filter"), ("tracker", "tracker_gain"), ("shift_system",)]
ODDITIES = [
    None,
    True,
    0,
    -1,
    2.5,
    1e308,
    "",
    "x",
    "inf",
    "-inf",
    "nan",
    "1e999999",
    "1/0",
    "proved",
    [],
    {},
    [[]],
    [["1"]],
    {"lower": "0"},
]


def places(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield node, key
        yield from places(child)


def fuzz(cases, seed, **options):
    rng, outcomes = random.Random(seed), Counter()
    originals = [json.loads(certify(*map(examples.path, names), **options).to_json()) for names in SOURCES]
    for original in originals:
        original["exhibits"] = []
    for _ in range(cases):
        data = copy.deepcopy(rng.choice(originals))
        spots = list(places(data))
        (parent, key), (donor, name) = rng.choice(spots), rng.choice(spots)
        match rng.randrange(3):
            case 0:
                del parent[key]
            case 1:
                parent[key] = copy.deepcopy(rng.choice(ODDITIES))
            case 2:
                parent[key] = copy.deepcopy(donor[name])
        try:
            outcomes["verified" if verify(data) else "failed"] += 1
        except InputError:
            outcomes["refused"] += 1
    return outcomes
