from rlcanon.cli.main import program

raise SystemExit(program())
