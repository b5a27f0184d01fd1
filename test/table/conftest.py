import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EGS = Path(__file__).resolve().parents[2] / "egs"


@pytest.fixture(scope="module")
def checkout(models, tmp_path_factory):
    """A copy of the recipes, beside the package that they refer to and the tiny models."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(EGS, folder / "egs", ignore=shutil.ignore_patterns("data", "dump", "exp", "downloads"))
    (folder / "speechfuse").symlink_to(EGS.with_name("speechfuse"))
    shutil.copytree(models, folder / "models")
    return folder


@pytest.fixture
def run_sh(checkout):
    def run_sh(recipe, *options):
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = [checkout / "egs" / recipe / "run.sh", "--nj", "1", "--ngpu", "0", *options]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run_sh
