"""Holds a job until the releases that it needs are out. Probes only feed the snapshot; all is decided here."""
