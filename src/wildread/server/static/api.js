// Requests to the server. A route's next request cancels its last.

const running = {};

export const cancel = (route) => running[route]?.abort();

/**
 * Calls `take(row, count)` for each of the reply's `count` rows as it arrives: one, or one a page. A row has `error` if
 * it failed. Resolves to false if a later request took this one's place.
 */
export async function post(route, file, fields, take) {
  cancel(route);
  const { signal } = (running[route] = new AbortController());
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) body.append(name, value);
  let [taken, count] = [0, 1];
  try {
    const headers = { Accept: "application/x-ndjson, application/json" };
    const reply = await fetch(`v1/${route}`, { method: "POST", body, headers, signal });
    count = Number(reply.headers.get("X-Page-Count") ?? 1);
    for await (const line of linesOf(reply.body)) {
      if (signal.aborted) break;
      take(JSON.parse(line), count);
      taken++;
    }
  } catch {
    const error = taken
      ? `The connection broke, so ${file.name} was not read from page ${taken + 1} on.`
      : `Could not send ${file.name}. Is the server running, and the file there?`;
    if (!signal.aborted) take({ error, ...(taken && { path: file.name, page: taken + 1 }) }, count);
  }
  return !signal.aborted;
}

async function* linesOf(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines;
  }
  if (rest) yield rest;
}
