"""Starts the commands as `python -m kvmemnet`."""

from kvmemnet.commands import main

if __name__ == "__main__":
    main(prog_name="kvmemnet")
