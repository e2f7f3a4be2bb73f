"""The write path. It does no I/O and is handed its clock, so tests can lose, delay and refuse any request.

A write is a generator that yields requests and is sent their answers. `controller.sender` connects those to the
API server. Start at `writer.py`.
"""
