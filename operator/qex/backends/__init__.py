"""Where work runs: Pods, Docker containers or local processes, behind one interface."""
