import { setTimeout as sleep } from 'node:timers/promises';
import { crdSchema } from './crds.ts';

const GROUP = 'judge.fleetconf.test';
const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const STRICT_DRY_RUN = '?dryRun=All&fieldValidation=Strict';

/**
 * Asks one API server what any release's would say. Each schema becomes a kind of its own, with a second version that
 * takes anything: through that one, an invalid previous object gets into storage.
 */
export function judgeWith(kube) {
  const kinds = new Map();
  let stored = 0;

  async function expectStatus(status, ...request) {
    const reply = await kube.request(...request);
    if (reply.status !== status) throw new Error(`${request[1]}: ${reply.status} ${reply.body.message}`);
    return reply.body;
  }

  async function install(kind, schema) {
    const plural = `${kind.toLowerCase()}s`;
    await expectStatus(201, 'POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.${GROUP}` },
      spec: {
        group: GROUP,
        scope: 'Cluster',
        names: { kind, plural },
        versions: [
          { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: schema } },
          { name: 'loose', served: true, storage: false, schema: { openAPIV3Schema: ANYTHING } },
        ],
      },
    });
    const url = (version) => `/apis/${GROUP}/${version}/${plural}`;
    while ((await kube.request('GET', url('v1'))).status !== 200) await sleep(50);
    return {
      url,
      object: (version, metadata, body) => ({ apiVersion: `${GROUP}/${version}`, kind, metadata, ...body }),
    };
  }

  function kindFor(target, part) {
    const schema = crdSchema(target, part);
    if (!kinds.has(schema)) kinds.set(schema, install(`Kind${kinds.size}`, schema));
    return kinds.get(schema);
  }

  async function dryRun({ target, part, input, previous }) {
    const { url, object } = await kindFor(target, part);
    const name = `case-${stored++}`;
    if (!previous) return kube.request('POST', url('v1') + STRICT_DRY_RUN, object('v1', { name }, input));
    const { metadata } = await expectStatus(201, 'POST', url('loose'), object('loose', { name }, previous));
    const update = object('v1', { name, resourceVersion: metadata.resourceVersion }, input);
    return kube.request('PUT', `${url('v1')}/${name}${STRICT_DRY_RUN}`, update);
  }

  /** Gives the object as it would be stored, or the reason why it would not. */
  return async (sample) => {
    const { status, body } = await dryRun(sample);
    if (status === 400 || status === 422) return { refusal: body.message };
    if (status >= 300) throw new Error(`${status} ${body.message}`);
    return { object: { spec: body.spec, status: body.status } };
  };
}
