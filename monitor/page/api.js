// Fetches from the monitor. URLs are relative, so that any prefix works.

const patience = 5000;

// A refusal is an error that the monitor, or a proxy before it, has explained.
export class Refusal extends Error {}

export async function get(path, parameters, reviver) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal: AbortSignal.timeout(patience) });
  const text = await response.text();
  if (!response.ok) throw new Refusal(text);
  return JSON.parse(text, reviver);
}
