"""GitHub: polling a repository's jobs and runners, registering runners, and its webhook."""

from collections.abc import Sequence

from qex.api.hosted_labels import is_hosted_label


def is_hosted(labels: Sequence[str]) -> bool:
    """Whether a job with these labels is for GitHub's own runners."""
    return len(labels) == 1 and is_hosted_label(labels[0])


class GitHubError(Exception):
    """Says what went wrong and what to do, and holds no credential. `status` is 0 if GitHub gave none."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
