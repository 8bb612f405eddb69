"""Replaces O, the query module, with one whose hops share their weights: python examples/own_hops.py DATA OUT"""

import sys

import torch

import kvmemnet
from kvmemnet.memory.lexicon import Lexicon
from kvmemnet.query.story import StoryHops
from kvmemnet.settings import Settings


class SharedHops(StoryHops):
    def __init__(self, lexicon: Lexicon, settings: Settings) -> None:
        super().__init__(lexicon, settings)
        self.hops = torch.nn.ModuleList([self.hops[0]] * settings.hops)


def main(data: str, out: str, steps: int = 300) -> kvmemnet.Report:
    parts = {"query": SharedHops}
    kvmemnet.train(data, out, parts=parts, hops=2, steps=steps)
    return kvmemnet.evaluate(data, out, parts=parts)


if __name__ == "__main__":
    print(main(sys.argv[1], sys.argv[2]).accuracy)
