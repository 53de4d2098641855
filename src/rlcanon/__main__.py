from rlcanon.cli import program

raise SystemExit(program())
