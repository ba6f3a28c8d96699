// The agents of one hub, in a process of their own, since each takes a file descriptor. live.ts sends the commands.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { HEALTHY } from '../support/documents.ts';
import { hold } from './held-socket.ts';

const STARTS_AT_ONCE = 100;
/** Reports share connections, as they do behind a load balancer. */
const pool = new Agent({ keepAlive: true, maxSockets: 128 });
const [port, crowd] = process.argv.slice(2).map(Number);
/** An address has 28,000 ephemeral ports by default, and Linux is slow to find a free one once half are taken. */
const POLLS_PER_ADDRESS = 5000;
let polls = 0;
const results = { failures: [], deliveries: [], reportMs: [] };

async function report({ name, token }, { revision, digest }) {
  const started = performance.now();
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const path = `/v1/clusters/${name}/status`;
  const sent = request({ host: '127.0.0.1', port, method: 'PUT', path, headers, agent: pool });
  sent.end(JSON.stringify({ appliedRevision: revision, appliedDigest: digest, conditions: HEALTHY }));
  try {
    const [reply] = await once(sent, 'response');
    if (reply.resume().statusCode >= 400) results.failures.push(`report ${reply.statusCode}`);
    results.reportMs.push(performance.now() - started);
  } catch ({ code }) {
    results.failures.push(`report ${code}`);
  }
}

/** Resolves once it has fetched its bundle and reported it. It applies every later one at once. */
function start({ name, token }) {
  return new Promise((resolve, reject) => {
    let bundle;
    let reported = Promise.resolve();
    // One at a time, as the agent does, or an older report could overtake a newer one.
    const reportNow = () => (reported = reported.then(() => report({ name, token }, bundle)));
    function onBundle(_, text) {
      if (bundle) results.deliveries.push([name, Date.now()]);
      const { revision, digest } = JSON.parse(text);
      bundle = { revision, digest };
      reportNow().then(resolve);
    }
    const failures = {
      push(failure) {
        results.failures.push(`poll ${failure}`);
        reject(new Error(`An agent could not start: ${failure}`));
      },
    };
    const localAddress = `127.1.${crowd}.${1 + Math.floor(polls++ / POLLS_PER_ADDRESS)}`;
    hold(port, { name, token, localAddress }, onBundle, failures).catch(reject);
  });
}

const COMMANDS = {
  async start(agents) {
    for (let i = 0; i < agents.length; i += STARTS_AT_ONCE) {
      await Promise.all(agents.slice(i, i + STARTS_AT_ONCE).map(start));
    }
    results.reportMs = [];
    return true;
  },
  results: () => results,
};

process.on('message', async ([command, argument]) => process.send(await COMMANDS[command](argument)));
process.on('disconnect', () => process.exit());
