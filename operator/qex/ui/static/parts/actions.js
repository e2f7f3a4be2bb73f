// Buttons that change the cluster: the question that some ask first, and the answer.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { classes, html } from "../html.js";
import { carryOut, wordsOf } from "../requests.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} text
 * @property {string} yes
 * @property {boolean} [losesWork]
 * @property {{label: string, name: "priority" | "reason", input: object}} [field]
 * @typedef {{order: Order, question?: Question}} Request
 */

const SHOWN_FOR = 5000;
const Ask = createContext(/** @type {Maybe<(request: Request) => void>} */ (null));

/** @param {{readOnly: boolean, children: import("preact").ComponentChildren}} props */
export function Actions({ readOnly, children }) {
  const [asking, setAsking] = useState(/** @type {Maybe<Request>} */ (null));
  const [answer, setAnswer] = useState(/** @type {Maybe<{text: string, failed?: boolean}>} */ (null));

  /** @param {Order} order */
  const send = (order) =>
    carryOut(order).then(
      ({ done }) => setAnswer({ text: done }),
      (error) => setAnswer({ text: wordsOf(error), failed: true }),
    );
  /** @param {Request} request */
  const ask = (request) => (request.question ? setAsking(request) : send(request.order));

  useEffect(() => {
    const timer = answer && !answer.failed ? setTimeout(() => setAnswer(null), SHOWN_FOR) : undefined;
    return () => clearTimeout(timer);
  }, [answer]);

  return html`
    <${Ask.Provider} value=${readOnly ? null : ask}>${children}<//>
    ${asking && html`<${Dialog} ...${asking} send=${send} closed=${() => setAsking(null)} />`}
    <div role="status" class="answers">
      ${
        answer &&
        html`<div class=${classes("answer", answer.failed && "failed")}>
          <span>${answer.text}</span><button aria-label="Dismiss" onClick=${() => setAnswer(null)}>✕</button>
        </div>`
      }
    </div>
  `;
}

/** @param {{order: Order, question: Question, send: (order: Order) => void, closed: () => void}} props */
function Dialog({ order, question, send, closed }) {
  const dialog = useRef(/** @type {Maybe<HTMLDialogElement>} */ (null));
  const { field } = question;
  useEffect(() => dialog.current?.showModal(), []);

  /** @param {Event & {currentTarget: HTMLFormElement}} event */
  const submit = (event) => {
    event.preventDefault();
    send({ ...order, ...Object.fromEntries(new FormData(event.currentTarget)) });
    dialog.current?.close();
  };

  return html`<dialog ref=${dialog} onClose=${closed} aria-label=${question.title}>
    <form onSubmit=${submit}>
      <h2>${question.title}</h2>
      <p>${question.text}</p>
      ${field && html`<label>${field.label}<input name=${field.name} ...${field.input} /></label>`}
      <div class="buttons">
        <button type="button" onClick=${() => dialog.current?.close()}>Go back</button>
        <button class=${question.losesWork ? "danger" : "primary"}>${question.yes}</button>
      </div>
    </form>
  </dialog>`;
}

/** @param {Request & {primary?: boolean, children: string}} props */
export function Action({ order, question, primary, children }) {
  const ask = useContext(Ask);
  return (
    ask &&
    html`<button class=${classes(primary && "primary")} onClick=${() => ask({ order, question })}>${children}</button>`
  );
}

/** @param {{kind: "job" | "run", subject: Named}} props */
export function Cancel({ kind, subject: { namespace, name, uid } }) {
  const text =
    kind === "run"
      ? "Its running jobs are stopped and their work is lost. Those that wait never start."
      : "If it runs, it is stopped and its work is lost. Jobs that need it are skipped.";
  const question = { title: `Cancel ${name}?`, text, yes: `Cancel the ${kind}`, losesWork: true };
  return html`<${Action} order=${{ action: "cancel", kind, namespace, name, uid }} question=${question}>Cancel<//>`;
}

/** @param {{job: Named}} props */
export const Approve = ({ job: { namespace, name, uid } }) =>
  html`<${Action} primary order=${{ action: "approve", kind: "job", namespace, name, uid }}>Approve<//>`;

/** @param {{kind: "queue" | "pool", name: string, namespace?: string, paused: boolean}} props */
export function PauseOrResume({ kind, name, namespace, paused }) {
  const question = {
    title: `Pause ${name}?`,
    text: "No job starts until it is resumed. Those that run carry on.",
    yes: `Pause the ${kind}`,
    field: { label: "Reason, which every waiting job shows", name: "reason", input: { maxLength: 512 } },
  };
  const order = { action: paused ? "resume" : "pause", kind, name, namespace };
  return html`<${Action} primary=${paused} order=${order} question=${paused ? undefined : question}>
    ${paused ? "Resume" : "Pause"}
  <//>`;
}
