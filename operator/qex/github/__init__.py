"""GitHub: polling a repository's jobs, listening to a scale set, registering runners, and its webhook."""


class GitHubError(Exception):
    """Says what went wrong and what to do, and holds no credential. `status` is 0 if GitHub gave none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
