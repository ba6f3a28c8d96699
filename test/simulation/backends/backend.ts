// What both backends share: a database for each history, backups, and requests to the hubs in turn.
import { join } from 'node:path';
import { withDatabase } from '../../../src/runtime/database.ts';
import { migrate } from '../../../src/store/migrate.ts';
import { query, startPostgres } from '../../support/postgres.ts';
import { scratchFolder } from '../../support/process.ts';
import { SILENT_AFTER_SECONDS } from '../time.ts';

export const TOKEN = 'the-admin-token-of-the-simulation';
export const TICK = { rounds: 100, validSeconds: 0 };
const ENV = {
  FLEETCONF_ADMIN_TOKEN: TOKEN,
  FLEETCONF_RATE_LIMIT: '0',
  FLEETCONF_SILENT_AFTER_SECONDS: String(SILENT_AFTER_SECONDS),
};

/** A Postgres that keeps one database at a time. Several backends can use it, one after the other. */
export async function startDatabases() {
  const postgres = await startPostgres({ synchronous_commit: 'off', full_page_writes: 'off', autovacuum: 'off' });
  const urlOf = (name) => `postgres://fleetconf:test@127.0.0.1:${postgres.port}/${name}`;
  const run = (statement) => query(urlOf('postgres'), statement);
  await run('create database migrated');
  await withDatabase({ DATABASE_URL: urlOf('migrated') }, migrate);
  return {
    stop: postgres.stop,
    async fresh() {
      await run('drop database if exists fleet with (force)');
      await run('create database fleet template migrated');
      return urlOf('fleet');
    },
  };
}

/** Each of `hubs` has `ask`, for the methods of a driven hub, and `request`. `tools` has `backUp` and `restore`. */
export class Backend {
  turn = 0;
  backups = 0;
  folder = scratchFolder('simulation');

  constructor(databases, hubs, tools) {
    Object.assign(this, { databases, hubs, tools });
  }

  get next() {
    return this.hubs[this.turn++ % this.hubs.length];
  }

  askAll(command, argument?) {
    return Promise.all(this.hubs.map((hub) => hub.ask(command, argument)));
  }

  async connect(hub) {
    await hub.ask('setClock', this.time);
    await hub.ask('connect', { url: this.url, env: ENV });
  }

  async onNewDatabase(fill?) {
    await this.askAll('close');
    this.url = await this.databases.fresh();
    await fill?.();
    await Promise.all(this.hubs.map((hub) => this.connect(hub)));
  }

  reset(time) {
    this.time = time;
    return this.onNewDatabase();
  }

  setClock(time) {
    this.time = time;
    return this.askAll('setClock', time);
  }

  stayUp(validSeconds) {
    return this.next.ask('tick', { rounds: 0, validSeconds });
  }

  tick() {
    return this.next.ask('tick', TICK);
  }

  settle() {
    return this.askAll('settle');
  }

  /** The clusters with their bundles, and the rollouts, with the members of those that are `watched`. */
  view(watched) {
    return this.next.ask('view', watched);
  }

  async backUp() {
    const file = join(this.folder, `backup-${this.backups++}.gz`);
    await this.tools.backUp({ DATABASE_URL: this.url }, file);
    return file;
  }

  restore(file) {
    return this.onNewDatabase(() => this.tools.restore({ DATABASE_URL: this.url }, file, new Date(this.time)));
  }

  /** A refusal is an answer like any other. Whatever else goes wrong throws. */
  async request(method, path, body?, options?) {
    const reply = await this.next.request(method, `/v1/${path}`, body, options);
    if (reply.status < 400 || [403, 404, 409, 422].includes(reply.status)) return reply;
    await this.settle();
    throw new Error(`${method} ${path} gave ${reply.status}: ${JSON.stringify(reply.body)}`);
  }
}
