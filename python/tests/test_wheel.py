import json
import os
import subprocess
import sys
from pathlib import Path

import dabble

WHEEL = Path(os.environ["WHEEL"])


def test_the_package_under_test_is_the_installed_one():
    assert Path(dabble.__file__).is_relative_to(sys.prefix)
    assert Path(dabble.__file__).with_name("py.typed").exists()


def test_the_platform_tag_is_true():
    audit = subprocess.check_output(["auditwheel", "show", WHEEL], text=True)
    tag = WHEEL.stem.rpartition("-")[2]
    assert f'consistent with the following platform tag: "{tag}"' in " ".join(audit.split())


def test_uv_installs_it_and_it_needs_no_rust_and_no_data_frames(orders, tmp_path):
    environment = tmp_path / "with a space"
    subprocess.run(["uv", "venv", "--no-cache", "--python", sys.executable, environment], check=True)
    install = ["uv", "pip", "install", "--no-cache", "--offline", "--no-deps", "--python", environment, WHEEL]
    subprocess.run(install, check=True)

    def run(program, *arguments):
        bare = {"HOME": str(tmp_path), "PATH": ""}
        return subprocess.check_output([environment / "bin" / program, *arguments], env=bare, text=True)

    answer = json.loads(run("dabble", "ask", "What is the total amount?", "-d", orders, "--json"))
    assert answer["result"]["rows"] == [[16]]
    assert run("python", "-c", "import dabble; print(*dabble.connect('orders.csv').tables)") == "orders\n"
