#!/usr/bin/env python3
"""Prints `stat_test`, `forecast`, `explain_change` and `match_rows` beside their peers. docs/analysis.md has more."""

import argparse
import sys
import tempfile
from pathlib import Path

import changes
import forecasts
import matches
import significance
from binary import Dabble

PARTS = {
    "stat_test": significance.compare,
    "forecast": forecasts.compare,
    "explain_change": changes.compare,
    "match_rows": matches.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dabble", type=Path, help="a release build")
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    missed = []
    for name in arguments.only or PARTS:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as work:
            if not PARTS[name](Dabble(arguments.dabble.resolve(), Path(work))):
                missed.append(name)
    sys.exit(f"A target was missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
