"""Measurements. Each module has a `main()` that prints a Markdown table."""
