// Says in words how the job is doing.

import { byId, setText } from "./dom.js";
import { between, clock, compact, duration, percent, sum } from "./format.js";

const verdicts = {
  "starting": () => ({ tone: "calm", headline: "Starting", detail: "The job is opening its checkpoint and its sources." }),
  "standby": (s) => ({ tone: "calm", headline: "Standing by", detail: standby(s) }),
  "restoring": (s) => ({ tone: "calm", headline: "Restoring", detail: s.done ? `${percent(s.done)} of an operator's state is converted.` : "The job is opening its checkpoint.", done: s.done }),
  "keeping up": (s) => ({ tone: "good", headline: "Keeping up", detail: pace(s) }),
  "catching up": catchingUp,
  "blocked": (s) => ({ tone: "bad", headline: "Blocked", detail: blockage(s) }),
  "ended": (s) => s.error
    ? { tone: "bad", headline: "Failed", detail: "The job has stopped with this error." }
    : { tone: "calm", headline: "Ended", detail: "The job has committed all that it read, and stopped." },
};

function standby({ members }) {
  if (members.length) return "This process runs no shard now. It takes some if another member stops.";
  return "Another copy holds the lease. This one takes over if that one stops.";
}

function pace({ history, interval }) {
  const point = history.findLast((p) => p.phases);
  if (!point) return `It makes a batch every ${duration(interval)}.`;
  return `It reads ${compact(point.rate)} records a second, and a batch takes ${duration(sum(point.phases))} of its ${duration(interval)}.`;
}

function catchingUp(s) {
  const tone = "warn";
  if (s.left > 0) {
    const detail = `${percent(s.done)} done, with ${compact(s.lag)} offsets and about ${duration(Math.ceil(s.left))} to go.`;
    return { tone, headline: "Catching up", detail, done: s.done };
  }
  const why = s.lag > 0 ? `${compact(s.lag)} offsets are waiting, and that is not shrinking.` : "Input is waiting for the job.";
  return { tone, headline: "Behind", detail: `${why} ${pace(s)}` };
}

function blockage(s) {
  const outcome = s.error ? "It keeps trying; the last try failed with this error." : "There has been no answer.";
  return `The job has waited ${between(s.blockedSince, s.now)} for ${s.blockedOn}. ${outcome}`;
}

let lastHeard;

export function showVerdict(status) {
  lastHeard = Date.now();
  setText(byId("job"), status.job);
  show({ ...verdicts[status.condition](status), error: status.error });
}

export function showUnreachable() {
  const age = lastHeard ? ` What follows is as of ${clock(lastHeard)}.` : "";
  show({ tone: "lost", headline: "Cannot reach the job", detail: `It may have stopped, or the network may be down. This page keeps trying.${age}` });
}

function show({ tone, headline, detail, done, error = "" }) {
  document.body.dataset.tone = tone;
  document.title = `${headline} · ${byId("job").textContent || "Weir"}`;
  setText(byId("headline"), headline);
  setText(byId("detail"), detail);
  setText(byId("error"), error);
  byId("error").hidden = !error;
  Object.assign(byId("progress"), { hidden: done === undefined, value: done ?? 0 });
}
