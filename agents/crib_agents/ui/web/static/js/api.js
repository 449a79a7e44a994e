// Talking to the server, which holds the game and judges every move.

import { $, overDialogs } from "./dom.js";

const SLOW = 500; // milliseconds before the page says that it is waiting
const LOST = 20_000; // and before it stops waiting for the reply to a move, and asks where the game stands

/** No reply came, so the server may or may not have done what was asked. */
export class NoReply extends Error {}

let waiting = 0;

async function request(path, options) {
  waiting++;
  const timer = setTimeout(() => (overDialogs($("waiting")).hidden = false), SLOW);
  let response, text;
  try {
    response = await fetch(`api/${path}`, options);
    text = await response.text();
  } catch {
    throw new NoReply("The table does not answer.");
  } finally {
    clearTimeout(timer);
    if (--waiting === 0) $("waiting").hidden = true;
  }
  if (response.ok) return JSON.parse(text);
  const detail = response.status < 500 && JSON.parse(text).detail;
  throw new Error(typeof detail === "string" ? detail : "The table could not do that.");
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(LOST),
  });
