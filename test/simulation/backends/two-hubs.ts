// Two hub processes on one Postgres. Requests go to them in turn, over HTTP, both tick at once, and either is killed.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { backUp, restore } from '../../../src/runtime/backup.ts';
import { CLEAN_ENV, requester } from '../../support/hub.ts';
import { Backend, TICK, TOKEN } from './backend.ts';
import { bundleSimulation } from './bundle.ts';

async function startProcess(file) {
  const child = fork(file, { env: CLEAN_ENV, execArgv: [] });
  let waiting;
  child.on('message', ({ result, error }) => (error ? waiting.reject(new Error(error)) : waiting?.resolve(result)));
  child.on('exit', () => waiting?.reject(new Error('The hub has ended')));
  const [{ port }] = await once(child, 'message');
  const ask = (command, argument?) =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject };
      child.send({ command, argument });
    });
  const stop = () => child.kill('SIGKILL') && once(child, 'exit');
  return { ask, stop, request: requester(`http://127.0.0.1:${port}`, TOKEN) };
}

export class TwoHubs extends Backend {
  kills = 0;

  /** `edits` are made in the hubs' code. */
  static async start(databases, edits = []) {
    const file = await bundleSimulation('hub-process.ts', edits);
    const processes = await Promise.all([0, 1].map(() => startProcess(file)));
    return Object.assign(new TwoHubs(databases, processes, { backUp, restore }), { file });
  }

  stop() {
    return Promise.all(this.hubs.map((hub) => hub.stop()));
  }

  /** A hub that finds the other at work gives up, so one looks again once both are done. */
  async tick(kill?) {
    if (kill) await this.killWhileTicking(kill);
    else if (this.turn % 3 === 0) await this.askAll('tick', TICK);
    await super.tick();
  }

  async killWhileTicking({ hub: index, afterMs }) {
    const ticking = this.hubs[index].ask('tick', TICK).catch(() => {});
    await sleep(afterMs);
    await Promise.all([this.hubs[index].stop(), ticking]);
    this.hubs[index] = await startProcess(this.file);
    await this.connect(this.hubs[index]);
    this.kills++;
  }
}
