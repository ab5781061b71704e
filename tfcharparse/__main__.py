import sys

from tfcharparse.cli import main

sys.exit(main())
