"""Replays work through the real planner, with a pretend clock and no cluster."""
