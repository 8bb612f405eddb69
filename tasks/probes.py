"""The scripts that `speed` runs in fresh processes, as `python probes.py NAME ARGUMENTS...`."""

import json
import os
import sys
from pathlib import Path
from time import perf_counter


def usage(result: str, *command: str) -> None:
    """Runs a command and records its cost. A child's peak memory starts at its parent's, so this parent is small."""
    start = perf_counter()
    _, status, used = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    Path(result).write_text(json.dumps([perf_counter() - start, used.ru_utime + used.ru_stime, megabytes]))
    sys.exit(os.waitstatus_to_exitcode(status))


def calls(memory: str, *questions: str) -> None:
    """Prints the seconds that `load` and then each `ask` took."""
    import kvmemnet

    times = [perf_counter()]
    qa = kvmemnet.load(memory=memory)
    times.append(perf_counter())
    for question in questions:
        qa.ask(question)
        times.append(perf_counter())
    print(json.dumps([after - before for before, after in zip(times, times[1:])]))


def evaluate(data: str, *memory: str) -> None:
    """Prints the questions a second, which count reading the files and loading the model, but not importing torch."""
    import torch  # noqa: F401

    import kvmemnet

    start = perf_counter()
    report = kvmemnet.evaluate(data, memory=memory)
    print(f"{report.questions / (perf_counter() - start):,.1f} questions/s, accuracy {report.accuracy:.1%}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
