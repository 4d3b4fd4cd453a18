from rosenblatt.cli.main import main

raise SystemExit(main())
