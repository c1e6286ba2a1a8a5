import sys

from dropcast.cli import main

sys.exit(main())
