import { z } from 'zod';
import { suggestion } from '../domain/findings/wording.ts';
import { actionsMatching, EVENT_TYPES, WEBHOOK_FORMATS } from '../domain/model/webhooks.ts';
import { fields } from '../domain/requests/fields.ts';
import { time } from './common.ts';
import { dryRun, flag, type QueryOf } from './parameters.ts';

/** No message quotes the URL, since its path may be a credential. */
const url = z
  .string()
  .trim()
  .max(2000)
  .superRefine((text, context) => {
    const parsed = /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
    if (!parsed) context.addIssue('Write a URL like https://hooks.example.com/path');
    else if (parsed.username || parsed.password) context.addIssue('It must hold no user name or password');
  });

const eventPatterns = z
  .array(z.string().refine(({ length }) => length <= 100, { error: 'No type has over 100 characters', abort: true }))
  .min(1, 'Name an event, or leave this out for all of them')
  // The limits end the check, so that no near match is sought for each entry of a huge list.
  .max(100, { abort: true })
  .superRefine((patterns, context) => {
    for (const [index, pattern] of patterns.entries()) {
      if (actionsMatching([pattern]).length > 0) continue;
      const message = `No event has this type. ${suggestion(pattern, Object.values(EVENT_TYPES))}`;
      context.addIssue({ code: 'custom', path: [index], message });
    }
  });

export type WebhookRequest = z.input<typeof WebhookRequest>;
export const WebhookRequest = fields({
  url,
  events: eventPatterns.default(['*']).describe('Types such as `rollout.paused`, `rollout.*` for a kind, or `*`.'),
  format: z.enum(WEBHOOK_FORMATS).default('json'),
});

export type WebhookWriteQuery = QueryOf<typeof webhookWriteQuery>;
export const webhookWriteQuery = {
  dryRun,
  rotateSecret: flag('Replaces the secret, and returns the new one.'),
};

export type Webhook = z.infer<typeof Webhook>;
export const Webhook = z
  .object({
    name: z.string(),
    revision: z.int(),
    url: z.string(),
    events: z.array(z.string()),
    format: z.enum(WEBHOOK_FORMATS),
    status: z.object({
      pending: z.int().describe('Events that are still to be delivered.'),
      deliveredAt: time.nullable().describe('Of the last event that was.'),
      failures: z.int().describe('Attempts that have failed since.'),
      failingSince: time.nullable(),
      lastError: z.string().nullable(),
      retryAt: time.nullable(),
      stoppedAt: time
        .nullable()
        .describe('When the receiver answered 410. Events wait until the webhook is put again.'),
    }),
  })
  .meta({ id: 'Webhook' });

export type WrittenWebhook = z.infer<typeof WrittenWebhook>;
export const WrittenWebhook = Webhook.extend({
  secret: z.string().optional().describe('Only in the reply that made it.'),
}).meta({ id: 'WrittenWebhook' });
