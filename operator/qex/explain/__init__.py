"""From a wait to its facts and remedies, for the command line and the page.

It runs the operator's own planner on what the asker may read, and writes nothing. The operator knows more, so
wherever a status is exact and current, that stands.
"""
