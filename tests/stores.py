from kvmemnet.memory.origins import is_store
from kvmemnet.memory.replacing import Options
from kvmemnet.memory.store import Store
from kvmemnet.sources import open_memory


def created(*sources):
    """A memory of these sources, whose stores are made if they are missing."""
    for name in filter(is_store, sources):
        Store(name, create=True).close()
    return open_memory(sources)


def read_into(memory, source, format=None):
    return memory.read([source], Options(format))
