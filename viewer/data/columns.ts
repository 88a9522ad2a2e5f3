/** Reads the columns that src/present/timeline/columns.c describes. */
export function readColumns(bytes: Uint8Array): Float64Array[] {
  const header = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const columns = [];
  for (let at = 0; at < bytes.length; ) {
    const width = bytes[at];
    const values = new Float64Array(header.getUint32(at + 1, true));
    at += 5;
    for (let plane = 0, scale = 1; plane < width; plane++, scale *= 256) {
      for (let i = 0; i < values.length; i++) values[i] += bytes[at + i] * scale;
      at += values.length;
    }
    columns.push(values);
  }
  return columns;
}
