import type { RequestListener } from 'node:http';
import { getRequestListener, type Http2Bindings, type HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { HeldPoll, HeldPolls } from '../hub/held-polls.ts';
import type { Hub, Parking } from '../hub/hub.ts';
import { createApp } from './app.ts';

/** Its own clean-up cuts the connection half a second after an early refusal, and the sender may never read the cause. */
const OPTIONS = { autoCleanupIncoming: false };

/**
 * A held poll leaves the app, and passes through it a second time for its answer. Waiting inside would keep Hono's
 * context and a chain of promises for each, which doubles its memory.
 */
export function createListener(hub: Hub, heldPolls: HeldPolls): RequestListener {
  const app = createApp();
  const answerAtOnce = getRequestListener((request) => app.fetch(request, { hub }), OPTIONS);

  function parkingFor({ incoming, outgoing }: HttpBindings | Http2Bindings): Parking {
    const park = (poll: HeldPoll): void => {
      if (incoming.socket.destroyed) return;
      const hold = heldPolls.hold(poll, () => answerAtOnce(incoming, outgoing));
      outgoing.on('close', () => heldPolls.end(hold));
    };
    return { park, reply: RESPONSE_ALREADY_SENT };
  }

  const answer = getRequestListener((request, node) => app.fetch(request, { hub, parking: parkingFor(node) }), OPTIONS);
  return (request, response) => {
    if (request.method !== 'GET') response.once('finish', () => request.removeAllListeners('data').resume());
    answer(request, response);
  };
}
