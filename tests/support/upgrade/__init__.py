"""What each release offered and stored, kept in tests/released/VERSION, so that later ones can be held to it."""

from support.cluster import ROOT

RELEASED = ROOT / "tests" / "released"


def releases():
    return sorted(RELEASED.iterdir())
