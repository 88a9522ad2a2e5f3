// A chunk's bytes, from the page itself or from `whywait view`.

/** Gives a chunk's deflated bytes. It rejects only if trying again cannot help. */
export type Source = (id: number) => Promise<Uint8Array<ArrayBuffer>>;

const PARSE_POLL_MS = 15;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** A dead tunnel may never say so. The limit doubles when it is hit, for links that are slow. */
const FIRST_TIMEOUT_MS = 10_000;

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export const embeddedSource: Source = async (id) => {
  let element = document.getElementById(`c${id}`);
  // Drawing starts while the rest of the file is still being parsed.
  while (!element?.nextSibling) {
    if (document.readyState !== "loading") throw new Error("the page is cut short");
    await pause(PARSE_POLL_MS);
    element = document.getElementById(`c${id}`);
  }
  const text = atob(element.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
};

/** Tries until the server answers, and tells `onLink` after each try whether it did. */
export function servedSource(onLink: (up: boolean) => void): Source {
  return async (id) => {
    let timeout = FIRST_TIMEOUT_MS;
    for (let wait = FIRST_PAUSE_MS; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
      const signal = AbortSignal.timeout(timeout);
      const response = await fetch(`chunk/${id}`, { signal }).catch(() => null);
      const bytes = response?.ok && (await response.arrayBuffer().catch(() => null));
      const refused = response?.status === 403;
      onLink(Boolean(bytes) || refused);
      if (bytes) return new Uint8Array(bytes);
      if (refused) throw new Error("`whywait view` was started again, at a new address");
      if (signal.aborted) timeout *= 2;
      await pause(wait);
    }
  };
}

export async function chunkBytes(source: Source, id: number): Promise<Uint8Array> {
  const deflated = new Response(await source(id)).body;
  const inflated = new Response(deflated?.pipeThrough(new DecompressionStream("deflate")));
  const bytes = await inflated.arrayBuffer().catch(() => null);
  if (!bytes) throw new Error("the page is damaged");
  return new Uint8Array(bytes);
}

export async function chunkJson<T>(source: Source, id: number): Promise<T> {
  return JSON.parse(new TextDecoder().decode(await chunkBytes(source, id)));
}
