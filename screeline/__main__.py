"""`python -m screeline`."""

from screeline.cli import main

raise SystemExit(main())
