"""A short run of the fuzzer."""

import json
import subprocess
import sys
from pathlib import Path


def test_mutated_files_are_read_or_refused_within_a_memory_cap():
    command = [sys.executable, "-m", "tests.datastore.fuzz", "200"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert len(json.loads(done.stdout)) == 10  # each of the five readers both read and refused
