"""`python -m gluonlike`."""

import sys

from gluonlike.cli import main

if __name__ == "__main__":
    sys.exit(main())
