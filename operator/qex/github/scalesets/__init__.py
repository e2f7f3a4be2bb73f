"""GitHub's runner scale set protocol: GitHub assigns jobs to a set, and says so through a message queue.

The server is closed, and its official client is the only description. So this package leans on as little as it can:
counts decide how many runners are needed, messages only name the jobs, and nothing is ended on one reading.
"""
