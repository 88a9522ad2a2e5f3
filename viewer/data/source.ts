// A chunk's bytes, from the page itself or from `whywait view`.

const PARSE_POLL_MS = 15;

async function embedded(id: number): Promise<Response> {
  let element = document.getElementById(`c${id}`);
  // Drawing starts while the rest of the file is still being parsed.
  while (!element?.nextSibling) {
    if (document.readyState !== "loading") throw new Error("the page is cut short");
    await new Promise((resolve) => setTimeout(resolve, PARSE_POLL_MS));
    element = document.getElementById(`c${id}`);
  }
  const text = atob(element.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(bytes);
}

async function served(id: number): Promise<Response> {
  const response = await fetch(`chunk/${id}`).catch(() => null);
  if (!response?.ok) throw new Error("`whywait view` no longer answers");
  return response;
}

export async function chunkBytes(id: number): Promise<Uint8Array> {
  const source = document.documentElement.dataset.chunks === "served" ? served : embedded;
  const inflated = (await source(id)).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

export async function chunkJson<T>(id: number): Promise<T> {
  return JSON.parse(new TextDecoder().decode(await chunkBytes(id)));
}
