from wheelforge.cli import main

main()
