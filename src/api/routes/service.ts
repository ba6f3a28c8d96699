import { z } from 'zod';
import { HubError } from '../../hub/error.ts';
import { READERS, route } from '../http/route.ts';
import { processMetrics, renderMetrics } from '../metrics.ts';

export const serviceRoutes = [
  route({
    method: 'get',
    path: '/metrics',
    operationId: 'getMetrics',
    summary: 'Read the Prometheus metrics',
    description: 'They cover the whole fleet, so this takes a token without a selector.',
    roles: READERS,
    ignoresUnknownQuery: true,
    replies: { 200: { description: "Prometheus' text format.", schema: z.string(), mediaType: 'text/plain' } },
    async handle({ c, hub, caller }) {
      if (caller.scope.length > 0) throw new HubError('forbidden', 'The metrics take a token without a selector');
      return c.body(await renderMetrics(hub, caller), 200, { 'content-type': processMetrics.contentType });
    },
  }),
];
