from random import Random

from kvmemnet.memory.index import Index


def test_the_index_finds_what_a_full_scan_finds():
    random = Random(0)
    keys = [random.choices("abcdefgh", k=4) for _ in range(50)]
    index = Index(keys)
    for _ in range(50):
        asked = set(random.sample("abcdefghz", 2))
        assert index.holding_any(asked) == {slot for slot, key in enumerate(keys) if asked & set(key)}
        assert index.holding_all(asked) == {slot for slot, key in enumerate(keys) if asked <= set(key)}
    assert ("z" in index, index.holding_all([])) == (False, set())
