// One hub inside the simulation's process. The same seed always plays the same way on it.
import { Backend, TOKEN } from './backend.ts';
import { bundleSimulation } from './bundle.ts';

/** Rollouts that are due together are stepped in the order of their ids. */
const COUNTED_IDS = {
  file: 'hub/core/secret.ts',
  from: "randomBytes(8).toString('hex')",
  to: "String(++globalThis.simulatedIds).padStart(16, '0')",
};

export class OneHub extends Backend {
  /** `edits` are made in the hub's code. */
  static async start(databases, edits = []) {
    const product = await import(await bundleSimulation('driven-hub.ts', [COUNTED_IDS, ...edits]));
    const [driven, app] = [new product.DrivenHub(), product.createApi()];
    async function request(method, path, body, { token = TOKEN, headers } = {}) {
      const all = { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }), ...headers };
      const reply = await app.request(path, { method, headers: all, body: JSON.stringify(body) }, { hub: driven.hub });
      const text = await reply.text();
      const isJson = reply.headers.get('content-type')?.includes('json');
      return { status: reply.status, headers: reply.headers, body: isJson ? JSON.parse(text) : text };
    }
    return new OneHub(databases, [{ ask: (command, argument) => driven[command](argument), request }], product);
  }

  reset(time) {
    globalThis.simulatedIds = 0;
    return super.reset(time);
  }

  stop() {
    return this.askAll('close');
  }
}
