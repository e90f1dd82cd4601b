"""Run a command, with this checkout or with the first release, as a user does."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RELEASE = "1628006"
_SINCE_DROPPED = "scikit-network==0.33.5"  # The release needs it for its last snapshot.
CHECKOUT = Path(__file__).parents[1]


class Cost(NamedTuple):
    cpu: float  # seconds, child processes included
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.1f} s CPU, {self.wall:.1f} s wall"


def unpack_release(folder: Path) -> Path:
    """Put the release's source in a new folder inside this one, for `PYTHONPATH`."""
    source = subprocess.check_output(["git", "archive", RELEASE, "riftwatch"], cwd=CHECKOUT)
    (release := folder / "release").mkdir()
    subprocess.run(["tar", "-x", "-C", release], input=source, check=True)
    install = ["pip", "install", "--quiet", "--no-deps", "--target", str(release), _SINCE_DROPPED]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return release


def run_python(source: Path, folder: Path, *arguments: str | Path, **variables: str) -> Cost:
    """Run Python in `folder`, with the Riftwatch that lies in `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"} | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy has its bytecode.
    cpu, wall = sum(os.times()[2:4]), time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return Cost(sum(os.times()[2:4]) - cpu, time.perf_counter() - wall)


def run_riftwatch(source: Path, folder: Path, *arguments: str | Path, **variables: str) -> Cost:
    return run_python(source, folder, "-m", "riftwatch", *arguments, **variables)
