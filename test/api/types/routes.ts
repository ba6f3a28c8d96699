// Compiled by contract.test.ts and never run. tsc fails where a line that is marked as an error has none.
import { Reply } from '../../../src/api/reply.ts';
import { route } from '../../../src/api/route.ts';
import type { FleetconfClient, Pool, Preview } from '../../../src/client/index.ts';

declare const preview: Preview;

// deletePolicy replies with 200 and a Preview, or with 204. deletePool has only the 204.
route('deletePolicy', ({ params }) => ({ ...preview, clusters: [params.name] }));
route('deletePolicy', async () => new Reply(200, preview, { etag: '"1"' }));
route('deletePolicy', () => new Reply(204, undefined));
route('deletePool', async () => {});

// @ts-expect-error: not the declared data
route('deletePolicy', () => ({ nonsense: 1 }));
// @ts-expect-error: not the declared data, in a promise
route('deletePolicy', async () => ({ nonsense: 1 }));
// @ts-expect-error: a field of the wrong type
route('deletePolicy', () => ({ ...preview, clusters: 24 }));
// @ts-expect-error: no data
route('deletePolicy', async () => {});
// @ts-expect-error: an undeclared status
route('deletePolicy', () => new Reply(201, preview));
// @ts-expect-error: the data of another status
route('deletePolicy', () => new Reply(204, preview));
// @ts-expect-error: data where the reply has no body
route('deletePool', async () => preview);
// @ts-expect-error: a Response, which could hold anything
route('deletePolicy', ({ c }) => c.json(preview));
// @ts-expect-error: a parameter that the path lacks
route('deletePolicy', ({ params }) => ({ ...preview, clusters: [params.id] }));
// @ts-expect-error: a query parameter that is not declared
route('deletePool', async ({ query }) => void query.force);
// @ts-expect-error: a field that the body lacks
route('putSchemas', async ({ body }) => void body.nonsense);

// The client's methods get their types from the same declarations.
declare const client: FleetconfClient;

client.putPool('a', { cidr: '10.0.0.0/8', domain: 'corp' }, { dryRun: true }) satisfies Promise<Pool>;
client.listPools({ limit: 1 }).all() satisfies Promise<Pool[]>;
client.deletePolicy('a', { ifRevision: 1 }) satisfies Promise<Preview | undefined>;
client.getMetrics() satisfies Promise<string>;
client.createAgentToken('a');

// @ts-expect-error: no body
client.putPool('a');
// @ts-expect-error: a pool has no revisions
client.deletePool('a', { ifRevision: 1 });
// @ts-expect-error: a revision is a number
client.getRevision('a', '1');
// @ts-expect-error: `to` is required
client.getUpgradeSummary({ selector: '' });
// @ts-expect-error: not the declared reply
client.getPool('a') satisfies Promise<Preview>;
