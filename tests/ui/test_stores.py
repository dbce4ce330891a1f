from viz_transformer.ui.server.caches import MOST_ENTRIES, ResultCache


def test_small_results_do_not_pile_up_until_the_bytes_are_used():
    memory = ResultCache(max_bytes=2_000_000_000)
    for key in range(5 * MOST_ENTRIES):
        memory.remember(key, lambda: b"small")
    assert len(memory.entries) == MOST_ENTRIES
    assert memory.get(key) and memory.get(0) is None
