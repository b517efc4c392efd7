from wheelforge.cli import main

main(prog_name="wheelforge")
