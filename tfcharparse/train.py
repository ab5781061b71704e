"""`python -m tfcharparse.train`, the same as `tfcharparse train`."""

import sys

from tfcharparse.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
