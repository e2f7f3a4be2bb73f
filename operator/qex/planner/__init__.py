"""Decides, from a snapshot and the time, what starts, what ends and why the rest waits. No I/O, no clock."""
