"""Reading and forging certificates in tests."""

import json
from fractions import Fraction

from lqcert import examples


def example(name, **changes):
    return json.loads(examples.path(name).read_text()) | changes


def number(certificate, claim, value):
    return float(Fraction(certificate.claims[claim]["values"][value]["lower"]))


def with_witness(certificate, claim, **changes):
    data = json.loads(certificate.to_json())
    data["claims"][claim]["witness"] |= changes
    return data
