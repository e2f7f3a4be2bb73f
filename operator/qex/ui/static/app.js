// The frame around every view: navigation, and word of anything that makes the screen out of date.

import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { link, subjectOf, useAddress } from "./address.js";
import { classes, html } from "./html.js";
import { useLive } from "./live.js";
import { Actions } from "./parts/actions.js";
import { Empty, Notice } from "./parts/basics.js";
import { JobView } from "./views/job.js";
import { PoolsView } from "./views/pools.js";
import { QueueView } from "./views/queue.js";
import { RunView } from "./views/run.js";
import { RunsView } from "./views/runs.js";
import { TeamsView } from "./views/teams.js";

/** @type {Record<string, {view: unknown, tab: string}>} */
const VIEWS = {
  queue: { view: QueueView, tab: "queue" },
  job: { view: JobView, tab: "queue" },
  runs: { view: RunsView, tab: "runs" },
  run: { view: RunView, tab: "runs" },
  teams: { view: TeamsView, tab: "teams" },
  pools: { view: PoolsView, tab: "pools" },
};

/** @type {Record<string, string>} */
const TABS = { queue: "Queue", runs: "Runs", teams: "Teams", pools: "Pools and releases" };

function App() {
  const address = useAddress();
  const { frame, lost } = useLive(address);
  const subject = subjectOf(address);
  const tab = VIEWS[address.view]?.tab ?? "";
  const main = useRef(/** @type {Maybe<HTMLElement>} */ (null));
  const isStale = lost || Boolean(frame?.outage);

  useEffect(() => {
    document.title = `${address.params.name ?? TABS[tab] ?? "Not found"} · qex`;
    if (document.activeElement === document.body && frame) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [subject]);

  return html`
    <header class="top">
      <a class="brand" href="#queue"><img src="static/icon.svg" alt="" width="20" height="20" />qex</a>
      <nav aria-label="Views">
        ${Object.entries(TABS).map(
          ([view, title]) => html`<a href=${link(view)} aria-current=${view === tab ? "page" : null}>${title}</a>`,
        )}
      </nav>
      <span class=${classes("pulse", isStale && "lost")} title=${frame?.server}>
        ${frame?.readOnly && "Read-only · "}${isStale ? "Out of date" : frame ? "Live" : "Connecting"}
      </span>
    </header>
    <main ref=${main} tabindex="-1" class=${classes(isStale && "stale")}>
      <div role="alert" class="notices"><${Trouble} frame=${frame} lost=${lost} /></div>
      <${Actions} readOnly=${frame?.readOnly}>
        <${Screen} key=${subject} address=${address} frame=${frame && subjectOf(frame.address) === subject ? frame : null} />
      <//>
    </main>
  `;
}

/** @param {{frame: Maybe<Frame>, lost: boolean}} props */
function Trouble({ frame, lost }) {
  if (lost) {
    return html`<${Notice} tone="bad">
      <code>qex ui</code> does not answer, so this is out of date. If you started it again, open its new address.
    <//>`;
  }
  if (frame?.outage) {
    return html`<${Notice} tone="bad">
      The cluster is out of reach, so this is out of date. Trying again. <span class="quiet">(${frame.outage})</span>
    <//>`;
  }
  return frame?.warning && html`<${Notice} tone="warn">${frame.warning}<//>`;
}

/** @param {{address: Address, frame: Maybe<Frame>}} props */
function Screen({ address, frame }) {
  if (frame?.absent)
    return html`<${Empty} title="Nothing here">${frame.absent} <a href="#queue">See the queue</a>.<//>`;
  if (!frame?.data) return html`<p class="loading">Reading the cluster…</p>`;
  return html`<${VIEWS[address.view]?.view} data=${frame.data} frame=${frame} params=${address.params} />`;
}

render(html`<${App} />`, document.body);
