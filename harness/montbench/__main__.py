import sys

from montbench.cli import main

sys.exit(main())
