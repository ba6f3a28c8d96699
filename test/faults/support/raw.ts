import { once } from 'node:events';
import { connect } from 'node:net';

/** Sends bytes that `fetch` would refuse or tidy, and gives the status. */
export async function rawStatus(hub, method, target, headers = {}, body = '') {
  const all = { host: 'hub', authorization: `Bearer ${hub.token}`, 'content-length': body.length, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  const socket = connect(Number(new URL(hub.url).port), '127.0.0.1');
  socket.write(`${method} ${target} HTTP/1.1\r\n${lines.join('')}\r\n${body}`, 'latin1');
  const [reply] = await once(socket, 'data');
  socket.destroy();
  return Number(String(reply).split(' ')[1]);
}
