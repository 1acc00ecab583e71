"""Runs a few rounds of the soak test in benchmarks/."""

from benchmarks.soak import Soak


def test_rounds_with_faults_and_kills_lose_nothing(user, site, parking_site):
    soak = Soak(user, site, parking_site, seed=1)
    soak.run(rounds=6)
    assert soak.counts["faults"]
    assert soak.counts["kills"]
    assert soak.counts["new notices"]
