// Serves `…/do/VERB`. A GET shows the action's dry run, and a POST acts if the dry run still gives what was shown.
import { hash, randomUUID } from 'node:crypto';
import type { Child } from 'hono/jsx';
import { z } from 'zod';
import { holdReason, PROBLEM_STATUS } from '../../contract/index.ts';
import { ownValue } from '../../domain/json/value.ts';
import { may } from '../../hub/access/actions.ts';
import { wasCarriedOut } from '../../hub/audit/audit.ts';
import { HubError } from '../../hub/core/error.ts';
import { type Action, type Actions, Command, isRefusal, keepingList } from '../actions/action.tsx';
import type { UiContext } from '../context.ts';
import { asSentence } from '../format.ts';
import { respond } from '../layout.tsx';
import type { Query } from '../links.ts';
import { FormError, Heading, Input } from '../parts/blocks.tsx';
import { Findings } from '../parts/changes.tsx';
import { checkCsrf } from '../session.ts';

/** An action, with all that its kind of subject declares. */
type Asked<Subject, Result> = Actions<Subject, Result> & Action<Subject, Result>;

/** An outage or a fault of the hub goes on to the error page. */
function asRefusal(error: unknown): HubError {
  if (isRefusal(error)) return error;
  throw error;
}

async function dryRun<S, R>(c: UiContext, asked: Asked<S, R>, subject: S): Promise<{ view: Child; digest: string }> {
  const [{ hub }, { actor }] = [c.env, c.var.visitor];
  if (!may(actor, asked.permission))
    throw new HubError('forbidden', `It takes an editor, and your role is ${actor.role}`);
  await asked.run(subject, hub, actor, 'check');
  const { view, facts } = asked.review(await asked.run(subject, hub, actor, true), subject, asked);
  return { view, digest: hash('sha256', JSON.stringify([asked.lead(subject), facts])) };
}

function resultLink<S, R>(c: UiContext, asked: Asked<S, R>, subject: S, query?: Query): string {
  return keepingList(c, asked.resultLink?.(subject) ?? asked.link(subject), query);
}

async function ask<S, R>(
  c: UiContext,
  asked: Asked<S, R>,
  subject: S,
  failed?: HubError,
  reason?: string,
): Promise<Response> {
  const [label, { grave, section }] = [asked.label(subject), asked];
  const [title, back] = [asked.title(subject), keepingList(c, asked.link(subject))];
  const done = asked.done(subject);
  const shown = done ? undefined : await dryRun(c, asked, subject).catch(asRefusal);
  const error = shown instanceof HubError ? shown : failed;
  return respond(
    c,
    { title: `${label}: ${title}`, section, status: error && PROBLEM_STATUS[error.code] },
    <div class="stack confirmation">
      <Heading title={label} parent={[title, back]} />
      {error && <FormError>{asSentence(error.message)}</FormError>}
      <Findings title="What stands in the way" findings={error?.extras.errors ?? []} />
      {done && (
        <p id="already" class="notice idle">
          {done}, so there is nothing to do. <a href={resultLink(c, asked, subject)}>See the result</a>.
        </p>
      )}
      {shown &&
        !(shown instanceof HubError) && [
          shown.view,
          <form class="card filters" method="post" action={keepingList(c, c.req.path, asked.target?.(subject))}>
            <input type="hidden" name="csrf" value={c.var.visitor.csrf} />
            <input type="hidden" name="shown" value={shown.digest} />
            <input type="hidden" name="request" value={randomUUID()} />
            <Input label="Reason, for the audit" name="reason" value={reason} example="INC-4211" required />
            <button type="submit" class={grave ? 'primary grave' : 'primary'}>
              {label}
            </button>
            <a class="button" href={back}>
              Cancel
            </a>
          </form>,
          <ul class="card commands">
            <Command label="The same in a terminal" command={asked.command(subject)} />
          </ul>,
        ]}
    </div>,
  );
}

/** The audit events carry the id that the form was given, which tells a form that is sent again. */
async function act<S, R>(c: UiContext, asked: Asked<S, R>, subject: S): Promise<Response> {
  const [{ hub }, form] = [c.env, new URLSearchParams(await c.req.text())];
  const [typed, requestId] = [form.get('reason') ?? '', z.uuid().safeParse(form.get('request')).data ?? randomUUID()];
  const actor = { ...c.var.visitor.actor, requestId, reason: holdReason.safeParse(typed).data };
  const wasSent = (): Promise<boolean> => wasCarriedOut(hub, requestId, asked.auditNames(subject));
  async function attempt(): Promise<void> {
    checkCsrf(c, form.get('csrf') ?? '');
    if (asked.done(subject) || (await wasSent())) throw new HubError('conflict', 'It was done meanwhile. Look again');
    if (!actor.reason) throw new HubError('bad-request', 'Give a reason, in one line of up to 500 characters');
    if (form.get('shown') !== (await dryRun(c, asked, subject)).digest) {
      throw new HubError('conflict', 'It changed while you read this page, so nothing was done. Look again');
    }
    await asked.run(subject, hub, actor, false);
  }
  const error = await attempt().catch(asRefusal);
  const after = await asked.load(c);
  // The same form, or a colleague's, may have got there first. The command then refuses, or does nothing.
  const [isOwn, isDone] = [await wasSent(), asked.done(after)];
  if (isOwn && (isDone || !error)) return c.redirect(resultLink(c, asked, after), 303);
  if (isOwn || isDone || !error) return c.redirect(resultLink(c, asked, after, { already: 'true' }), 303);
  return ask(c, asked, after, error, typed);
}

export function confirmationPage<S, R>(actions: Actions<S, R>): (c: UiContext) => Promise<Response> {
  return async (c) => {
    const action = ownValue(actions.byVerb, c.req.param('verb') ?? '');
    if (!action) throw new HubError('not-found', 'There is no such action');
    return (c.req.method === 'POST' ? act : ask)(c, { ...actions, ...action }, await actions.load(c));
  };
}
