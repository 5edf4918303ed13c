"""The policy file that `solve` writes: a problem file that holds only a filter or a controller."""

import json
from typing import Any

from lqcert.formats.records import FORMAT


def policy_text(matrices: dict[str, Any], about: dict[str, Any]) -> str:
    """JSON with one row of a matrix on each line."""
    parts = [f'"format": {FORMAT}', f'"about": {json.dumps(about)}']
    for key, rows in matrices.items():
        if isinstance(rows, list):
            lines = ",\n    ".join(map(json.dumps, rows))
            parts.append(f'"{key}": [\n    {lines}\n  ]')
        else:
            parts.append(f'"{key}": {json.dumps(rows)}')
    return "{\n  " + ",\n  ".join(parts) + "\n}\n"
