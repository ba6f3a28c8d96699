import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentsOf } from './fleet.ts';
import { rawRequest } from './load.ts';
import { memoryMb, percentile } from './measures.ts';

/** As the agent asks. The writes go on for longer, so that the time covers three renewals of every poll. */
const WAIT_SECONDS = 50;
const WRITES = 3200;
const WRITE_EVERY_MS = 50;
const CONNECTS_PER_SECOND = 2000;

/** A raw socket, as 10,000 HTTP clients would take the cores that are being measured. */
async function hold(port, { name, token, etag }, onBundle, failures) {
  const socket = connect(port, '127.0.0.1').setEncoding('latin1');
  const ask = (known) =>
    socket.write(rawRequest('GET', `/v1/clusters/${name}/bundle?wait=${WAIT_SECONDS}`, token, { etag: known }));
  let received = '';
  socket.on('error', ({ code }) => failures.push(code));
  socket.on('data', (chunk) => {
    received += chunk;
    const bodyStart = received.indexOf('\r\n\r\n') + 4;
    if (bodyStart < 4 || received.length < bodyStart + Number(/content-length: (\d+)/i.exec(received)?.[1] ?? 0))
      return;
    const [status, tag] = [received.slice(9, 12), /etag: (.*)\r/i.exec(received)?.[1]];
    received = '';
    if (status === '200') onBundle(name);
    if (tag) ask(tag);
    else failures.push(status);
  });
  await once(socket, 'connect');
  ask(etag);
  return socket;
}

/** Every cluster holds a poll on one hub, and the writes go to the other. */
export async function benchHeldPolls(holder, writer) {
  const agents = await agentsOf(writer);
  const [sentAt, latencies, failures, sockets] = [new Map(), [], [], []];
  const onBundle = (name) => latencies.push(performance.now() - sentAt.get(name));
  for (let start = 0; start < agents.length; start += 100) {
    const opening = agents
      .slice(start, start + 100)
      .map((agent) => hold(Number(holder.env.PORT), agent, onBundle, failures));
    sockets.push(...(await Promise.all(opening)));
    await sleep((100 / CONNECTS_PER_SECOND) * 1000);
  }
  await sleep(2000);
  const held = Number(/fleetconf_held_polls (\d+)/.exec(await holder.api('GET', '/metrics'))[1]);

  const writes = [];
  for (const { name } of agents.slice(0, WRITES)) {
    sentAt.set(name, performance.now());
    writes.push(writer.api('PATCH', `/v1/clusters/${name}`, { vars: { touched: 'yes' } }));
    await sleep(WRITE_EVERY_MS);
  }
  await Promise.all(writes);
  await sleep(2000);
  const peakMb = memoryMb(holder.pid, 'VmHWM');
  for (const socket of sockets) socket.destroy();
  if (held < agents.length || latencies.length !== writes.length || failures.length > 0) {
    throw new Error(
      `${held} polls were held, ${latencies.length} writes arrived, and these failed: ${failures.slice(0, 9)}`,
    );
  }
  return { peakMb, medianMs: percentile(latencies, 0.5), p99Ms: percentile(latencies, 0.99) };
}
