"""A cluster on this machine, made of plain programs: what `qex up`, `qex down` and `qex demo` run."""


class LocalError(Exception):
    """Something that the user can put right. The message says how."""
