from keyrig.cli import main

raise SystemExit(main())
