// One request in a hundred awaits a timer, while the event loop goes on serving the others.
const [port, stall] = process.argv.slice(2).map(Number);
let count = 0;

require('http')
  .createServer((_, reply) => {
    if (++count % 100 === 0 && stall) setTimeout(() => reply.end('late'), 1000 * stall);
    else reply.end('ok');
  })
  .listen(port, '127.0.0.1').keepAliveTimeout = 0; // the recorder may be slow to start
