import { describe, expect, test } from 'vitest';
import { openApiDocument } from '../../src/api/app.ts';
import { breakingChanges } from './breaking-changes.ts';
import { readFixture, releases } from './releases.ts';

const current = JSON.parse(JSON.stringify(await openApiDocument()));

/** By release: values that a reply has only in a fleet that uses a later feature. Each list is known by an old value. */
const OPT_IN = {
  '0.1.0': {
    CustomNoUpgrade: ['OKD'],
    hazard: ['policy'],
    forbidden: ['approval-required'],
    'maintenance-window': [
      'emergency-hold',
      'disruption-limit',
      'freeze',
      'wave',
      'agent-outdated',
      'restore',
      'unreviewed',
      'cluster-busy',
    ],
    machineSets: ['proxy', 'trustBundle'],
    'nodes-reboot': ['nodes-network', 'nodes-drain'],
    viewer: ['planner'],
    allocation: ['load-balancer', 'egress', 'user-network', 'vip'],
    rollout: ['policy', 'plan', 'issuer', 'webhook'],
  },
  // CHANGELOG.md names these.
  '0.2.0': {
    'maintenance-window': ['unreviewed', 'cluster-busy'],
    'nodes-reboot': ['nodes-network', 'nodes-drain'],
    allocation: ['load-balancer', 'egress', 'user-network', 'vip'],
  },
};

/** Limits that a release's requests did not have. CHANGELOG.md names them. */
const NEW_LIMITS = { '0.2.0': ['PUT /v1/issuers/{name} body.bindings[].claims: its maxProperties changed'] };

test.each(releases())('the API breaks no client of release %s', (release) => {
  const offered = JSON.parse(JSON.stringify(current), (key, value) => {
    // An agent lists its grants among its features, and so may have more than the 100 of 0.2.0.
    if (release === '0.2.0' && key === 'features' && value.maxItems) return { ...value, maxItems: 100 };
    if (key !== 'enum' || !Array.isArray(value)) return value;
    return value.filter((each) => !value.some((known) => OPT_IN[release]?.[known]?.includes(each)));
  });
  expect(breakingChanges(readFixture(release, 'openapi.json'), offered)).toEqual(NEW_LIMITS[release] ?? []);
});

describe('the check', () => {
  function changesAfter(edit) {
    const document = structuredClone(current);
    const { get: list, post: create } = document.paths['/v1/tokens'];
    const request = create.requestBody.content['application/json'].schema;
    const limit = list.parameters.find(({ name }) => name === 'limit');
    edit({ paths: document.paths, list, create, request, limit, reply: document.components.schemas.Token });
    return breakingChanges(current, document).join('\n');
  }

  test.each([
    ['DELETE /v1/tokens/{id}: it is gone', ({ paths }) => delete paths['/v1/tokens/{id}']],
    ['its operationId changed', ({ list }) => Object.assign(list, { operationId: 'tokens' })],
    ['it now takes a token', ({ paths, list }) => Object.assign(paths['/readyz'].get, { security: list.security })],
    ['it refuses the role admin', ({ list }) => list['x-roles'].pop()],
    ['cursor: it is gone', ({ list }) => list.parameters.pop()],
    ['limit: it is now required', ({ limit }) => Object.assign(limit, { required: true })],
    ['limit: its maximum changed', ({ limit }) => limit.schema.maximum--],
    ['limit: its default changed', ({ limit }) => limit.schema.default++],
    ['body: it is now required', ({ list, create }) => Object.assign(list, { requestBody: create.requestBody })],
    ['body: application/yaml is gone', ({ create }) => delete create.requestBody.content['application/yaml']],
    ['body: its need for name changed', ({ request }) => request.required.push('name')],
    ['body.name: it is gone', ({ request }) => delete request.properties.name],
    ['body.name: its pattern changed', ({ request }) => Object.assign(request.properties.name, { pattern: '^a' })],
    ['body.role: its values changed', ({ request }) => request.properties.role.enum.pop()],
    ['201: it is gone', ({ create }) => delete create.responses[201]],
    ['200.items[].name: it is gone', ({ reply }) => delete reply.properties.name],
    ['200.items[]: its need for id changed', ({ reply }) => reply.required.shift()],
    [
      '200.items[].id: its type changed',
      ({ reply }) => Object.assign(reply.properties.id, { type: ['string', 'null'] }),
    ],
    ['200.items[].role: its values changed', ({ reply }) => reply.properties.role.enum.push('owner')],
  ])('finds "%s"', (message, edit) => {
    expect(changesAfter(edit)).toContain(message);
  });

  test('lets additions pass', () => {
    const add = ({ paths, list, request, limit, reply }) => {
      paths['/v1/new'] = { get: list };
      list['x-roles'].push('viewer');
      list.parameters.push({ name: 'role', in: 'query', schema: { type: 'string' } });
      limit.schema.maximum++;
      request.properties.role.enum.push('owner');
      request.properties.note = { type: 'string' };
      reply.properties.note = { type: 'string' };
      reply.properties.selector.type = 'string';
      reply.required.push('note');
    };
    expect(changesAfter(add)).toBe('');
  });
});
