from rlcanon.cli import main

raise SystemExit(main())
