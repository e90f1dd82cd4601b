from riftwatch.cli import main

main(prog_name="riftwatch")
