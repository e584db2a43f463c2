"""`python -m dabble`, and the `dabble` command that the wheel installs."""

import os
import sys

from ._server import PROGRAM


def main() -> None:
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
