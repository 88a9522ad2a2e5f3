/** From here on, most characters take two columns. */
const FIRST_WIDE = 0x1100;
const ELLIPSIS = "…";

function columnsOf(text: string): number {
  let columns = 0;
  for (const character of text) {
    columns += character !== ELLIPSIS && (character.codePointAt(0) ?? 0) >= FIRST_WIDE ? 2 : 1;
  }
  return columns;
}

/** A name loses its outer scopes first, and then its end, as in src/present/short_name.c. */
export function fitName(name: string, columns: number): string {
  let label = name;
  for (let scope = name.indexOf("::"); scope >= 0 && columnsOf(label) > columns; ) {
    label = ELLIPSIS + name.slice(scope + 2);
    scope = name.indexOf("::", scope + 2);
  }
  if (columnsOf(label) <= columns) return label;
  let kept = "";
  let used = 0;
  for (const character of label) {
    used += columnsOf(character);
    if (used >= columns) break;
    kept += character;
  }
  return kept + ELLIPSIS;
}
