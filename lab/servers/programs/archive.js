// One request in a hundred is compressed on the thread pool, piece by piece, while the event loop
// goes on serving the others.
const [port, stall] = process.argv.slice(2).map(Number);
const data = require('crypto').randomBytes(3e6);
let count = 0;

require('http')
  .createServer((_, reply) => {
    if (++count % 100 === 0 && stall) require('zlib').gzip(data, () => reply.end('packed'));
    else reply.end('ok');
  })
  .listen(port, '127.0.0.1').keepAliveTimeout = 0; // the recorder may be slow to start
