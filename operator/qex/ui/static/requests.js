// The server's answers to single questions. A refusal becomes an Error with the server's own words.

/** @param {string} path @param {RequestInit} [options] */
async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("qex ui does not answer. Start it again, and open the address that it prints.");
  });
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(await response.text());
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {string} path @param {Record<string, string | number | boolean>} query */
export function get(path, query) {
  return request(`${path}?${new URLSearchParams(Object.entries(query).map(([name, value]) => [name, `${value}`]))}`);
}

/** @param {Order} order @returns {Promise<{done: string}>} */
export const carryOut = (order) => request("act", { method: "POST", body: JSON.stringify(order) });

/** @param {unknown} error */
export const wordsOf = (error) => (error instanceof Error ? error.message : String(error));
