"""What a whole process costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    output: str


def measure(command: list[str], home: Path) -> Cost:
    """Runs a command that must succeed, with `home` as dabble's store. The peak is that of its largest process."""
    os.sync()
    environment = os.environ | {"DABBLE_HOME": str(home)}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=errors, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()[-2000:]}")
        output.seek(0)
        return Cost(seconds, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024), output.read())
