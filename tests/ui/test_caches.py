from viz_transformer.ui.server.caches import MAX_ENTRIES, ResultCache


def test_small_results_do_not_pile_up_until_the_bytes_are_used():
    cache = ResultCache(max_bytes=2_000_000_000)
    for key in range(5 * MAX_ENTRIES):
        cache.get_or_compute(key, lambda: b"small")
    assert len(cache.entries) == MAX_ENTRIES
    assert cache.get(key) and cache.get(0) is None
