"""Starts the commands from a checkout."""

from kvmemnet.commands import main

if __name__ == "__main__":
    main(prog_name="kvmemnet")
