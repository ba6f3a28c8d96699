import { once } from 'node:events';
import { connect, createServer } from 'node:net';

const PROTOCOL_3 = 196_608;

/** Splits what a Postgres client sends into messages. The first ones of a connection have no type byte. */
function messageReader(onMessage) {
  let pending = Buffer.alloc(0);
  let started = false;
  return (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    for (;;) {
      const skip = started ? 1 : 0;
      if (pending.length < skip + 4 || pending.length < skip + pending.readInt32BE(skip)) return;
      const end = skip + pending.readInt32BE(skip);
      const [first, second] = pending.toString('utf8', 5, end).split('\0', 2);
      const type = String.fromCharCode(pending[0]);
      if (!started) started = pending.readInt32BE(4) === PROTOCOL_3;
      else if (type === 'P') onMessage({ type, statement: first, text: second });
      else if (type === 'B') onMessage({ type, statement: second });
      else onMessage({ type, text: type === 'Q' ? first : undefined });
      pending = pending.subarray(end);
    }
  };
}

/** Stands between clients and a test's Postgres. It notes their messages, and can stop forwarding. */
export async function startRelay(databaseUrl) {
  const target = new URL(databaseUrl);
  const sockets = new Set();
  const messages = [];
  let frozen = false;
  let connections = 0;

  const server = createServer({ noDelay: true }, (client) => {
    const connection = connections++;
    const database = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    client.on(
      'data',
      messageReader((message) => messages.push({ connection, ...message })),
    );
    for (const [from, to] of [
      [client, database],
      [database, client],
    ]) {
      sockets.add(from);
      from.on('data', (chunk) => to.write(chunk));
      from.on('error', () => {});
      from.on('close', () => {
        sockets.delete(from);
        if (!from.isPaused()) to.end();
      });
      if (frozen) from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: Object.assign(new URL(databaseUrl), { port: server.address().port }).href,
    messages,
    /** Closes nothing and forwards nothing, as a cut cable. */
    freeze() {
      frozen = true;
      for (const socket of sockets) socket.pause();
    },
    /** New connections work and the old ones stay dead, as after a failover. */
    admitNew() {
      frozen = false;
    },
    stop() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
