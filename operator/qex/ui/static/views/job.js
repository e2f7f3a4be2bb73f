// The job view: why the job waits or how it ended, what the user can do, and its logs.

import { useState } from "preact/hooks";
import { jobLink, link, runLink } from "../address.js";
import { ago, clock, count, counted, percent, soon, span } from "../format.js";
import { html } from "../html.js";
import { Advice, Card, Facts, Message, Meter, State, TeamName } from "../parts/basics.js";
import { CancelJob, SetPriority } from "../parts/buttons.js";
import { Choice, Pager } from "../parts/controls.js";
import { JobLinks, JobName, JobTable, Reason } from "../parts/jobs.js";
import { Log } from "../parts/log.js";
import { NodeGroups } from "../parts/nodes.js";
import { ApprovalNotice, FailureLines } from "../parts/outcome.js";
import { Timeline } from "../parts/timeline.js";

/** @param {ViewProps<JobData>} props */
export function JobView({ data, frame, params }) {
  const [marked, mark] = useState(/** @type {Maybe<string>} */ (null));
  const { job, why, can, timeline, failure, members, parent } = data;
  const isDrawn = timeline?.blocks.some((block) => !block.faint);
  return html`
    <div class="heading">
      <div>
        <h1>${job.values && parent ? `${parent.label} ${job.values}` : `${job.name} ${job.values}`.trim()}</h1>
        <p class="lead">
          <${State} phase=${job.phase} /> · ${job.values ? `${job.namespace}/${job.name}` : job.namespace}
          ${" · "}<a href=${link("queue", { queue: data.queue })}>Queue ${data.queue}</a>
          ${job.run && html` · <a href=${runLink(job.namespace, job.run)}>Run ${job.run}</a>`}
          ${parent && html` · <a href=${jobLink(parent)}>Matrix ${parent.label}</a>`}
        </p>
      </div>
      <div class="controls">
        ${can.priority && html`<${SetPriority} data=${data} />`}
        ${can.cancel && html`<${CancelJob} job=${job} />`}
      </div>
    </div>
    ${data.approval && html`<${ApprovalNotice} approval=${data.approval} now=${frame.now} />`}
    <div class="columns">
      <${Card} title=${job.finished ? "How it ended" : "Status"}>
        <p class="verdict"><${Reason} job=${job} /></p>
        ${failure && failure.uid !== job.uid && html`<p><b>First failure:</b> <${JobName} job=${failure} /></p>`}
        ${failure && html`<${FailureLines} failure=${failure} />`}
        ${why && html`<${Reasons} job=${job} why=${why} frame=${frame} />`}
        ${job.started && html`<${Facts} facts=${whatItRuns(data)} />`}
      <//>
      <${About} data=${data} now=${frame.now} />
    </div>
    ${
      why?.remedies[0] &&
      html`<${Card} title="What you can do">${why.remedies.map((remedy) => html`<${Advice} remedy=${remedy} />`)}<//>`
    }
    ${why?.autoscaling && html`<${NodeGroups} autoscaling=${why.autoscaling} />`}
    ${
      members &&
      html`<${Card} title="Jobs of this matrix">
        <${JobTable} rows=${members.rows} now=${frame.now} marked=${marked} mark=${mark} /><${Pager} paging=${members.paging} />
      <//>`
    }
    <${Attempts} data=${data} chosen=${Number(params.attempt)} />
    ${
      isDrawn &&
      html`<${Timeline} data=${timeline} frame=${frame} params=${params} height=${240} marked=${marked} mark=${mark} subject=${job.uid} />`
    }
  `;
}

/** @param {{job: JobRow, why: Why, frame: Frame}} props */
function Reasons({ job, why, frame: { now, only } }) {
  const { place, team, stuck } = why;
  const start = !job.underWay && job.estimatedStart;
  const times = [start && `starts ${soon(start, now)}`, job.estimatedEnd && `ends ${soon(job.estimatedEnd, now)}`];
  const estimate = times.filter(Boolean).join(", ") || "none";
  /** @param {Links} links */
  const listed = (links) => links.total > 0 && html`<${JobLinks} links=${links} />`;
  const hidden = `${counted(why.hiddenBlockers, "job")} in namespaces that you may not read`;
  const among = place?.team
    ? `, among the jobs of team ${place.team}`
    : only
      ? `, among the jobs of namespace ${only}`
      : "";

  return html`<${Facts} facts=${[
    [
      "Estimate",
      !job.finished && html`<b class="sentence">${estimate}.</b> <span class="quiet">${why.dependsOn}</span>`,
    ],
    ["Waits for", listed(why.chain)],
    ["Root cause", why.chain.total && html`<${JobName} job=${stuck} />: <${Reason} job=${stuck} />`],
    ["Place", place && `${count(place.number)} of ${count(place.of)} in line for ${place.line}${among}`],
    ["Team", team && html`<${TeamName} name=${team.team} /> ${standing(team)}`],
    [
      "Blocked by",
      why.blockers.total + why.hiddenBlockers &&
        html`${listed(why.blockers)}${why.hiddenBlockers > 0 && html`<span class="quiet">${hidden}</span>`}`,
    ],
    [
      "Other Pods",
      why.foreignPods.length &&
        why.foreignPods.map(
          (pod) =>
            html`<div>${pod.namespace}/${pod.name} <span class="quiet">on ${pod.node}, ${pod.requests}</span></div>`,
        ),
    ],
    ["Blocks", listed(why.waiters)],
    [
      "Releases",
      why.releases.length &&
        why.releases.map(
          (row) =>
            html`<div><a href=${link("pools")}>${row.target}</a>: ${row.answer}. <span class="quiet"><${Message} text=${row.message} /></span></div>`,
        ),
    ],
  ]} />`;
}

/** @param {Standing} team */
function standing(team) {
  const share =
    team.share && team.of > 1 ? ` Its fair share is ${percent(team.share)} (${team.of} teams have work).` : "";
  const limit = team.limit ? ` Its limit is ${team.limit}.` : "";
  return `requests ${percent(team.claimed)} of the budget now. Its recent average is ${percent(team.use)}.${share}${limit}`;
}

/** These facts go in whichever card has space for them. @param {JobData} data */
function whatItRuns({ workload, image, command, outputs }) {
  const lines = Object.entries(outputs).map(([key, value]) => `${key}=${value}`);
  return [
    ["Workload", workload],
    ["Image", image],
    ["Command", command && html`<pre tabindex="0">${command}</pre>`],
    ["Outputs", lines.length && html`<pre tabindex="0">${lines.join("\n")}</pre>`],
  ];
}

/** @param {{data: JobData, now: number}} props */
function About({ data, now }) {
  const { job, priority, maxPriority, reruns } = data;
  const isSampled = data.use.some((gauge) => gauge.part !== null);
  const isCapped = maxPriority !== null && priority > maxPriority;
  const otherAttempts = html`<ul class="chips">
    ${reruns.map(
      (each) => html`<li key=${each.uid}><a href=${jobLink(each)} aria-current=${each.uid === job.uid ? "page" : null}>
        <${State} bare phase=${each.phase} />Run attempt ${each.number}
      </a></li>`,
    )}
  </ul>`;
  return html`<${Card} title=${isSampled ? `${job.finished ? "Peak use" : "Use"} and request` : "Details"}>
    <div class="meters">${data.use.map((gauge) => html`<${Meter} key=${gauge.name} gauge=${gauge} />`)}</div>
    <${Facts} facts=${[
      ["Submitted", `${clock(job.submitted, now)}, ${ago(job.submitted, now)}`],
      ["Waited", data.waited !== null && span(data.waited)],
      ["Ran for", job.started && span((job.finished ?? now) - job.started)],
      ["Priority", isCapped ? `${priority}, which counts as ${maxPriority} against other teams` : priority],
      ["Reruns", reruns.length > 1 && otherAttempts],
      ...(job.started ? [] : whatItRuns(data)),
    ]} />
  <//>`;
}

/** @param {{data: JobData, chosen: number}} props */
function Attempts({ data: { job, attempts, logElsewhere }, chosen }) {
  const attempt = attempts.find((each) => each.number === chosen) ?? attempts.at(-1);
  if (!attempt) return logElsewhere && html`<${Card} title="Log"><p><${Message} text=${logElsewhere} /></p><//>`;
  /** @param {string} number */
  const words = (number) => {
    const code = attempts.find((each) => `${each.number}` === number)?.exitCode ?? null;
    return `Attempt ${number}${code === null ? "" : `, exit code ${code}`}`;
  };
  const aside = html`<div class="controls">
    <span class="quiet">${attempt.runner}${attempt.machine && ` on ${attempt.machine}`}</span>
    ${
      attempts.length > 1 &&
      html`<${Choice} label="Attempt" name="attempt" value=${`${attempt.number}`} words=${words}
        choices=${attempts.map((each) => `${each.number}`)} />`
    }
  </div>`;
  const log = { namespace: job.namespace, name: job.name, attempt: attempt.number };
  return html`<${Card} title="Log" aside=${aside}><${Log} key=${attempt.runner} log=${log} /><//>`;
}
