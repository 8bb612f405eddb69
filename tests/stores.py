from kvmemnet.memory.sources import open_memory
from kvmemnet.memory.store.origins import is_store
from kvmemnet.memory.store.replacing import Options
from kvmemnet.memory.store.store import Store


def created(*sources):
    """A memory of these sources, whose stores are made if they are missing."""
    for name in filter(is_store, sources):
        Store(name, create=True).close()
    return open_memory(sources)


def read_into(memory, source, format=None):
    return memory.read([source], Options(format))
