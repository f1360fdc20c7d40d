"""python -m segscore"""

from segscore.cli.app import main

main()
