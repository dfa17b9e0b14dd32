from tests.rules.monitors.fuzz import fuzz


def test_a_short_run_of_the_fuzzer():
    counts = fuzz(200, seed=0)
    assert counts["ran"] > 10
    assert counts["refused"] > 10
