// One request in a hundred runs a quadratic function on the event loop.
const [port, stall] = process.argv.slice(2).map(Number);
const items = Array.from({length: 20000}, (_, i) => i);
let count = 0;

function dedupe(all) {
  if (!stall) return [...new Set(all)];
  const kept = [];
  for (const item of all) {
    let found = false;
    for (let i = 0; i < kept.length; i += 2) if (kept[i] === item) found = true;
    if (!found) kept.push(item);
  }
  return kept;
}

require('http')
  .createServer((_, reply) => reply.end(`${++count % 100 === 0 ? dedupe(items).length : 0}`))
  .listen(port, '127.0.0.1').keepAliveTimeout = 0; // the recorder may be slow to start
