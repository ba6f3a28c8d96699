import { once } from 'node:events';
import { connect } from 'node:net';
import { rawRequest } from './load.ts';

/** As the agent asks. */
const WAIT_SECONDS = 50;

/** Polls without end on a raw socket, as thousands of HTTP clients would take the cores that are being measured. */
export async function hold(port, { name, token, etag, localAddress }, onBundle, failures) {
  const socket = connect({ port, host: '127.0.0.1', localAddress }).setEncoding('latin1');
  const ask = (known) =>
    socket.write(rawRequest('GET', `/v1/clusters/${name}/bundle?wait=${WAIT_SECONDS}`, token, { etag: known }));
  let received = '';
  socket.on('error', ({ code }) => failures.push(code));
  socket.on('end', () => failures.push('closed'));
  socket.on('data', (chunk) => {
    received += chunk;
    const bodyStart = received.indexOf('\r\n\r\n') + 4;
    if (bodyStart < 4 || received.length < bodyStart + Number(/content-length: (\d+)/i.exec(received)?.[1] ?? 0))
      return;
    const [status, tag] = [received.slice(9, 12), /etag: (.*)\r/i.exec(received)?.[1]];
    if (status === '200') onBundle(name, received.slice(bodyStart));
    received = '';
    if (tag) ask(tag);
    else failures.push(status);
  });
  await once(socket, 'connect');
  ask(etag);
  return socket;
}
