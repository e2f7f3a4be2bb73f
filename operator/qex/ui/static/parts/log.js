// A log of any length. Only the rows on screen are fetched, and the scroll bar stands for the rest.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../format.js";
import { classes, html } from "../html.js";
import { get, wordsOf } from "../requests.js";

const ROW = 20;
const ROWS = 24;
/** Pixels. Browsers cannot scroll much further, so a longer log moves several rows to the pixel. */
const TALLEST = 8_000_000;
const POLL = 500;
const END = -1;

/** @param {{job: Named, attempt: number}} props */
export function Log({ job: { namespace, name }, attempt }) {
  const which = { namespace, name, attempt };
  const scroller = useRef(/** @type {Maybe<HTMLElement>} */ (null));
  const [first, setFirst] = useState(END);
  const [shown, setShown] = useState(/** @type {Maybe<LogWindow>} */ (null));
  const [problem, setProblem] = useState("");
  const [search, setSearch] = useState({ text: "", row: /** @type {Maybe<number>} */ (null), missed: false });
  const last = Math.max((shown?.total ?? 0) - ROWS, 0);
  const travel = Math.min(last * ROW, TALLEST);

  useEffect(() => {
    let isWanted = true;
    const load = async () => {
      /** @type {Maybe<LogWindow>} */
      const got = await get("log", { ...which, first, count: ROWS }).catch((error) => setProblem(wordsOf(error)));
      if (!isWanted) return;
      if (got) {
        setShown(got);
        setProblem("");
      }
      if (!got || got.open) setTimeout(() => isWanted && load(), got?.total ? POLL : POLL / 3);
    };
    load();
    return () => {
      isWanted = false;
    };
  }, [first]);

  /** @param {number} row */
  const scrollToRow = (row) => scroller.current?.scrollTo({ top: last ? (row / last) * travel : 0 });
  /** @param {number} top */
  const rowAt = (top) => Math.round((top / (travel || 1)) * last);

  useLayoutEffect(() => scrollToRow(first === END ? last : first), [last]);

  /** @param {{currentTarget: HTMLElement}} event */
  const scrolled = ({ currentTarget: { scrollTop } }) => {
    if (scrollTop >= travel - 2) setFirst(END);
    else if (Math.abs(rowAt(scrollTop) - first) >= Math.max(last / travel, 1)) setFirst(rowAt(scrollTop));
  };

  /** @param {boolean} backwards */
  const find = async (backwards) => {
    const start = search.row === null ? (backwards ? END : 0) : search.row + (backwards ? -1 : 1);
    const found = await get("log/find", { ...which, text: search.text, first: start, backwards }).catch((error) =>
      setProblem(wordsOf(error)),
    );
    if (!found) return;
    setSearch({ ...search, row: found.row, missed: found.row === null });
    if (found.row === null) return;
    const top = Math.min(Math.max(found.row - ROWS / 2, 0), last);
    setFirst(top);
    scrollToRow(top);
  };

  return html`
    <div class="controls log-controls" role="search">
      <input type="search" aria-label="Search the log" placeholder="Search the log" value=${search.text}
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) =>
          setSearch({ text: event.currentTarget.value, row: null, missed: false })}
        onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Enter" && search.text && find(event.shiftKey)} />
      <button disabled=${!search.text} onClick=${() => find(true)}>Previous</button>
      <button disabled=${!search.text} onClick=${() => find(false)}>Next</button>
      <span class="quiet" aria-live="polite">${search.missed && "Not found"}</span>
      <span class="quiet push">${shown && `${count(shown.total)} ${shown.total === 1 ? "line" : "lines"}`}</span>
      ${first !== END && last > 0 && html`<button onClick=${() => scrollToRow(last)}>Go to the end</button>`}
    </div>
    <div class="log" ref=${scroller} onScroll=${scrolled} tabindex="0" role="log" aria-live="off" aria-label="Log"
      style=${{ maxHeight: `${ROWS * ROW}px` }}>
      <div class="rows">
        ${shown?.rows.map((pieces, index) => {
          const number = shown.first + index;
          return html`<div key=${number} class=${classes("row", number === search.row && "found")} data-number=${number + 1}>
            ${pieces.map((piece) => html`<${Text} piece=${piece} sought=${search.text} />`)}
          </div>`;
        })}
        ${shown?.total === 0 && html`<div class="row quiet">${shown.open ? "No output yet." : "No output."}</div>`}
      </div>
      <div style=${{ height: `${travel}px` }} />
    </div>
    ${(problem || shown?.note) && html`<p class="footnote">${problem || shown?.note}</p>`}
  `;
}

/** @param {{piece: Piece, sought: string}} props */
function Text({ piece: { text, marks = [], colour, background }, sought }) {
  const pattern = new RegExp(`(${sought.replace(/[^\w\s]/g, "\\$&")})`, "i");
  const parts = sought
    ? text.split(pattern).map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part))
    : text;
  const style = {
    color: colour ?? "",
    background: background ? `color-mix(in srgb, ${background} 30%, transparent)` : "",
  };
  return html`<span class=${marks.join(" ")} style=${style}>${parts}</span>`;
}
