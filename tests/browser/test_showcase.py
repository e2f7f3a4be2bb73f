import os

import psutil
from playwright.sync_api import expect

from support.browser import served


def test_the_demo_keeps_teams_and_a_run_busy_and_cleans_up(page, tmp_path, eventually):
    with served("demo", "--ui", env=os.environ | {"TMPDIR": str(tmp_path)}) as address:
        page.goto(f"{address}#queue?queue=builds")
        expect(page.locator(".work.now").first).to_be_visible()
        expect(page.locator(".work.future").first).to_be_visible()
        expect(page.locator(".key .team")).to_have_text(["mobile", "research", "web"])
        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_role("link", name="ci1")).to_be_visible()

    def leftovers():
        commands = (" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))
        return [*tmp_path.iterdir(), *(command for command in commands if str(tmp_path) in command)]

    eventually(lambda: not leftovers())
