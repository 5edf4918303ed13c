import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "formats": set(),
    "reference": {"formats"},
    "certify": {"formats", "reference"},
    "properties": {"formats", "reference", "certify"},
    "conformance": {"formats", "reference", "certify", "properties", "reports"},
    "studies": {"examples", "formats", "reference", "certify"},
    "reports": {"formats"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    imported = {
        name
        for path in (ROOT / folder).rglob("*.py")
        for name in re.findall(
            r"^\s*(?:from|import) lqcert(?:\.| import )(\w+)", path.read_text("utf-8"), re.M
        )
    }
    assert imported - {folder, "__version__"} <= MAY_IMPORT[folder]
