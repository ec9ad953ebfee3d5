from explainers.cli import main

main(prog_name="sidelight")
