// Every run, the newest first.

import { runLink } from "../address.js";
import { ago, count, span } from "../format.js";
import { html } from "../html.js";
import { Empty, State } from "../parts/basics.js";
import { Pager, Search } from "../parts/controls.js";
import { Message } from "../parts/jobs.js";

/** @param {RunBrief} run */
export const about = (run) =>
  Object.entries(run.about)
    .map(([key, value]) => `${key}=${value}`)
    .join(" · ");

/** @param {ViewProps<RunsData>} props */
export function RunsView({ data: { runs, paging }, frame: { now }, params }) {
  /** @param {RunBrief} run */
  const row = (run) => html`<tr key=${`${run.namespace}/${run.name}`}>
    <th scope="row"><a href=${runLink(run.namespace, run.name)}>${run.name}</a></th>
    <td class="c-team">${run.namespace}</td>
    <td class="c-state wide"><${State} phase=${run.state} /></td>
    <td class="c-time">${count(run.ended)} of ${count(run.total)} in ${span((run.finished ?? now) - run.submitted)}</td>
    <td class="c-why" title=${run.gist}><b>${about(run)}</b> <${Message} text=${run.gist} /></td>
    <td class="c-age">${ago(run.submitted, now)}</td>
  </tr>`;

  return html`
    <div class="heading">
      <div><h1>Runs</h1><p class="lead">The jobs that were submitted together</p></div>
      <div class="controls"><${Search} label="Find a commit or branch" value=${params.text} /></div>
    </div>
    ${
      runs.length
        ? html`<section class="card">
            <table class="list">
              <thead><tr>
                <th>Run</th><th class="c-team">Namespace</th><th class="c-state wide">State</th>
                <th class="c-time">Jobs ended</th><th class="c-why">About</th><th class="c-age">Submitted</th>
              </tr></thead>
              <tbody>${runs.map(row)}</tbody>
            </table>
            <${Pager} paging=${paging} />
          </section>`
        : html`<${Empty} title=${params.text ? "No run matches" : "No runs yet"} command="qex submit -f ci.yaml --label commit=3f2a91c">
            A file of jobs makes a run, and its labels find it again.
          <//>`
    }
  `;
}
