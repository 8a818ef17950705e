import sys

from clary._cli import main

sys.exit(main())
