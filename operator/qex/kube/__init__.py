"""Talking to the API server, and keeping a picture of what it holds."""
