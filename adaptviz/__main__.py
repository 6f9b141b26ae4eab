import sys

from adaptviz.cli import main

sys.exit(main())
