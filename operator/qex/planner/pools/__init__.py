"""Pools and Profiles: their runners, warmth, backoff and caches."""
