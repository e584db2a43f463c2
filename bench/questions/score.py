#!/usr/bin/env python3
"""Score the built-in planner on 100 model-written business questions about four invented datasets.

    score.py DABBLE

An answer is right if some of its columns hold the gold query's rows, in any order, with numbers
within 0.005. A gold column called `share` may be answered as a percentage, and a period by its
first day. A question with no gold query must be declined.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Row = list[Any]


def first_day(value: object) -> str:
    text = str(value).removesuffix("T00:00:00")
    return (text + "-01-01")[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text


def same(column: str, gold: object, given: object) -> bool:
    if isinstance(gold, int | float) and isinstance(given, int | float):
        return abs(gold - given) <= 0.005 or (column == "share" and abs(100 * gold - given) <= 0.005)
    return first_day(gold) == first_day(given)


def holds(gold: list[dict[str, Any]], rows: list[Row], places: tuple[int, ...]) -> bool:
    unmatched = list(rows)
    for wanted in gold:
        pairs = list(zip(wanted.items(), places, strict=True))
        fitting = [row for row in unmatched if all(same(name, cell, row[at]) for (name, cell), at in pairs)]
        if not fitting:
            return False
        unmatched.remove(fitting[0])
    return not unmatched


def verdict(dabble: str, folder: str, case: dict[str, Any]) -> str:
    def run(*arguments: str) -> Any:
        environment = os.environ | {"DABBLE_HOME": f"{folder}/home", "DABBLE_OFFLINE": "1"}
        command = [dabble, *arguments, "-d", f"{folder}/{case['data']}"]
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=False).stdout)

    answer = run("ask", case["question"], "--llm", "builtin", "--json")
    if answer["outcome"] == "declined":
        return "declined" if case["sql"] else "rightly declined"
    if not case["sql"] or not answer["result"]:
        return "wrong"
    gold = run("sql", case["sql"], "--format", "json")
    choices = permutations(range(len(answer["result"]["columns"])), len(gold[0]))
    return "right" if any(holds(gold, answer["result"]["rows"], places) for places in choices) else "wrong"


def main(dabble: str) -> None:
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, HERE / "make_data.py", folder], check=True)
        for line in (HERE / "questions.jsonl").read_text(encoding="utf-8").splitlines():
            case = json.loads(line)
            found = verdict(dabble, folder, case)
            verdicts[found] += 1
            if found == "wrong":
                print(f"wrong: {case['question']}")
    print(", ".join(f"{verdicts[name]} {name}" for name in ("right", "wrong", "declined", "rightly declined")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
