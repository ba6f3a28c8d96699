import { hash } from 'node:crypto';
import { afterEach, beforeEach } from 'vitest';
import { ROLE } from './manifests.ts';
import { POOLS, pool } from './objects.ts';

const NAMES = ['master', 'worker'];
const MANAGER = 'machine-config-controller';
const LONG_AGO = '2020-01-01T00:00:00Z';

const textOf = ({ contents }) => atob(contents.source.split(',')[1]);
const isWrite = ({ method, url }) => method !== 'GET' && !/dryRun|reviews$|\/secrets\/fleetconf|\/events$/.test(url);

/**
 * Plays the machine-config operator for two pools of three nodes. It also renders before each write of the agent, so no
 * state between two writes escapes it. A file that holds the word "broken" degrades its pool.
 *
 * `given[pool]` lists each new config that the nodes got, as texts by path. `beforeWrite` may return a relay's fault.
 */
export function useMachineConfigOperator(world) {
  const operator = {};
  const list = async (path) => (await world.kube.request('GET', path)).body.items;
  let [running, timer, queue] = [{}, undefined, Promise.resolve()];

  async function render() {
    const configs = await list('/apis/machineconfiguration.openshift.io/v1/machineconfigs');
    const mirrors = await list('/apis/config.openshift.io/v1/imagedigestmirrorsets');
    return (name) => {
      const own = configs.filter(({ metadata }) => metadata.labels[ROLE] === name);
      const files = own.flatMap(({ spec }) => spec.config.storage.files).map((file) => [file.path, textOf(file)]);
      if (mirrors.length > 0) files.push(['registries.conf', JSON.stringify(mirrors.map(({ spec }) => spec))]);
      return Object.fromEntries(files);
    };
  }

  async function sync() {
    const pools = await list(POOLS);
    const filesOf = await render();
    for (const { metadata, spec, status: before } of pools) {
      const { name } = metadata;
      const files = filesOf(name);
      const target = `rendered-${name}-${hash('md5', JSON.stringify(files))}`;
      const isNew = spec.configuration?.name !== target;
      const { generation } = isNew
        ? (await world.edit(pool(name), { spec: { configuration: { name: target } } })).metadata
        : metadata;
      if (!spec.paused && running[name] !== target) {
        if (running[name]) operator.given[name]?.push(files);
        running[name] = target;
      }
      const failed = running[name] === target && Object.values(files).some((text) => text.includes('broken'));
      const done = running[name] === target && !failed;
      if (before?.observedGeneration === generation && before.updatedMachineCount === (done ? 3 : 0)) continue;
      const conditions = Object.entries({ Updated: done, NodeDegraded: failed }).map(([type, is]) => ({
        type,
        status: is ? 'True' : 'False',
        lastTransitionTime: LONG_AGO,
      }));
      const counts = { machineCount: 3, updatedMachineCount: done ? 3 : 0, degradedMachineCount: Number(failed) };
      const status = { observedGeneration: generation, configuration: { name: running[name] }, ...counts, conditions };
      await world.apply(pool(name), { status }, MANAGER, '/status');
    }
  }

  operator.sync = () => {
    queue = queue.then(sync);
    return queue;
  };
  operator.paused = async () =>
    (await list(POOLS)).filter(({ spec }) => spec.paused).map(({ metadata }) => metadata.name);

  beforeEach(async () => {
    Object.assign(operator, { given: { master: [], worker: [] }, beforeWrite: () => undefined });
    running = {};
    for (const name of NAMES) {
      const spec = { paused: false, machineConfigSelector: { matchLabels: { [ROLE]: name } } };
      await world.install(pool(name), { metadata: { name, labels: { pool: name } }, spec });
    }
    await operator.sync();
    world.toKube.fault = async (request) => {
      if (!isWrite(request)) return undefined;
      await operator.sync();
      return operator.beforeWrite(request);
    };
    timer = setInterval(operator.sync, 400);
  });
  afterEach(async () => {
    clearInterval(timer);
    world.toKube.fault = () => undefined;
    await queue;
  });
  return operator;
}
