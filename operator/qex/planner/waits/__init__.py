"""One class for each reason why a job waits. Statuses, `qex why` and JSON output all get their text from these.

A message gives the cause, and then what the reader can do. It must not contain anything that changes whenever some job
starts, because each change of a message costs a write to the API server.
"""
