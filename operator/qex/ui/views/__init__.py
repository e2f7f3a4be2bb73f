"""Each view turns the feed into what one screen shows, and no more. `static/types.d.ts` has the forms."""

from collections.abc import Callable

from qex.kube.client import Raw
from qex.ui.views import job, pools, queue, runs, teams
from qex.ui.views.screen import Screen

VIEWS: dict[str, Callable[[Screen], Raw]] = {
    "queue": queue.show,
    "job": job.show,
    "runs": runs.show_all,
    "run": runs.show_one,
    "teams": teams.show,
    "pools": pools.show,
}
