"""One module for each command, or for two that undo each other."""
