"""`python -m minrisk`."""

from minrisk._cli.main import main

main()
