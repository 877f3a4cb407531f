import sys

from huntaway_cli.main import main

sys.exit(main())
