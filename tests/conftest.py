import os
from pathlib import Path

import pytest

# Child processes must run the working tree too, whatever is installed.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "src")


@pytest.fixture(scope="session")
def shared_data():
    """Public benchmark data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public benchmark data is not beside this checkout")
    return folder
