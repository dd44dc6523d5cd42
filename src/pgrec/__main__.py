from pgrec.cli import main

main()
