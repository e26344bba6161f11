from bugrepro.cli import main

raise SystemExit(main())
