import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public cohorts and format samples, which the repository does not hold."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BIGEXPR_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public test data are absent; set BIGEXPR_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def run_bigexpr():
    """Run the real command in its own process, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "bigexpr", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
