"""Writes the file $QEX_RELEASES, which tells a job what to pin to git and when to replace the pin."""

import json
from fnmatch import fnmatchcase

from qex.api.instructions import VALUES
from qex.api.job import Job
from qex.api.job_status import ReleaseRow
from qex.api.queue import Adoption
from qex.api.reasons import Answer
from qex.planner.view import View


def values(row: ReleaseRow) -> dict[str, str]:
    return {name: getattr(row, name) for name in VALUES}


def adoption(view: View, job: Job) -> Adoption:
    policy, repository = view.policy(job).adoption, job.spec.repository
    rules = (rule.adoption for rule in policy.repositories if repository and fnmatchcase(repository, rule.match))
    return job.spec.adoption or next(rules, policy.default)


def pins(job: Job) -> list[ReleaseRow]:
    """Returns the unreleased dependencies that the job pins to git. Its change request stays a draft until then."""
    return [row for row in job.status.unreleased if row.dependency] if job.spec.repository else []


def note(view: View, job: Job) -> str | None:
    """Returns the text that tells the job to replace its pins, or None if it is not time for that."""
    rows = [row for row in job.status.releases if row.dependency]
    if job.status.moves_pin:
        rows = [row for row in rows if row.answer is Answer.RELEASED]
    elif job.status.unreleased or adoption(view, job) is not Adoption.FAST:
        return None
    return "\n".join(f"{row.target} {row.version} is released. {row.instructions}" for row in rows) or None


def text(view: View, job: Job) -> str | None:
    if not job.status.releases and not job.spec.repository:
        return None
    content: dict[str, object] = {
        "releases": [values(row) | {"instructions": row.instructions} for row in job.status.releases]
    }
    if job.spec.repository:
        pinned = ", ".join(row.target for row in pins(job))
        why = f"it pins unreleased work of {pinned}" if pinned else "spec.draft asks for one" if job.spec.draft else ""
        content |= {"draft": bool(why), "draftReason": why}
    if words := note(view, job):
        content["note"] = words
    return json.dumps(content, indent=2)
