"""Probes: each asks one kind of source which versions are out. The planner decides what that means."""


class ProbeError(Exception):
    """Says why a probe has no answer, and what to do. It holds no credential."""
