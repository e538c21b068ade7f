"""Getting another version of Conversas ready to run."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.hub import ROOT


def prepare_checkout(name: str, folder: Path) -> Path:
    """`name` is an installed checkout, used as it is, or a commit, which is installed in `folder`."""
    if Path(name).is_dir():
        if not Path(name, ".venv/bin/conversas").exists():
            sys.exit(f"{name} is not installed. Run scripts/install there.")
        return Path(name).resolve()
    found = subprocess.run(
        ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    if found.returncode:
        sys.exit(f"{name} is neither a folder nor a commit of this repository.")
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", found.stdout.strip()], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    # The commit's own script installs the dependencies that it pinned.
    env = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": ""}
    subprocess.run([folder / "scripts/install"], env=env, check=True)
    return folder
