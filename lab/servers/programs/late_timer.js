// One request in a hundred awaits a timer, while the event loop goes on serving the others.
const [port, variant] = process.argv.slice(2);
let count = 0;

require('http')
  .createServer((_, reply) => {
    if (++count % 100 === 0 && variant === 'slow') setTimeout(() => reply.end('late'), 80);
    else reply.end('ok');
  })
  .listen(Number(port), '127.0.0.1');
