// The one way in which a page changes anything. An action is one command of the hub. Its button is offered unless the
// command's check refuses, its confirmation shows the command's dry run, and its form runs the command only while the
// dry run still gives what was shown.

import { hash, randomUUID } from 'node:crypto';
import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import { holdReason, PROBLEM_STATUS } from '../../contract/index.ts';
import { ownValue } from '../../domain/json/value.ts';
import { type Caller, may, type Action as Permission } from '../../hub/access/caller.ts';
import { wasCarriedOut } from '../../hub/audit/audit.ts';
import { HubError } from '../../hub/core/error.ts';
import type { DryRunMode, Hub } from '../../hub/core/hub.ts';
import { asSentence } from '../format.ts';
import { type NavSection, respond } from '../layout.tsx';
import { type LinkQuery, withQuery } from '../links.ts';
import { Heading } from '../parts/blocks.tsx';
import { FindingsCard } from '../parts/changes.tsx';
import { FormError, Input } from '../parts/forms.tsx';
import type { UiContext } from '../request.ts';
import { checkCsrf } from '../session.ts';

/** Something that a person may do to a subject, such as pausing a rollout. */
interface PageAction<Subject, Result> {
  label(subject: Subject): string;
  permission: Permission;
  /** The action ends or undoes something, so its button is red. */
  grave?: boolean;
  /** Whether the subject's state calls for the action. */
  applies(subject: Subject): boolean;
  /** Returns a sentence that says so if the subject is already as the action would leave it. */
  done(subject: Subject): string | false;
  /** The wave or revision that the action applies to. It goes in the URL, so that a reload keeps it. */
  target?(subject: Subject): LinkQuery;
  /** The confirmation's opening sentence, which says what the person agrees to. */
  lead(subject: Subject): string;
  /** The CLI command that does the same. */
  command(subject: Subject): string;
  run(subject: Subject, hub: Hub, actor: Caller, dryRun: DryRunMode): Promise<Result>;
  /** The page that shows the result, if it is not the subject's. */
  resultLink?(subject: Subject): string | undefined;
}

export interface Actions<Subject, Result> {
  section: NavSection;
  load(c: UiContext): Promise<Subject>;
  title(subject: Subject): string;
  link(subject: Subject): string;
  /** The names under which the audit feed records its actions. */
  auditNames(subject: Subject): string[];
  /** Shows a dry run. The form is bound to `facts`, which are what could change a person's mind. */
  review(result: Result, subject: Subject, action: PageAction<Subject, Result>): { view: Child; facts: unknown };
  byVerb: Record<string, PageAction<Subject, Result>>;
}

const isRefusal = (error: unknown): error is HubError => error instanceof HubError && PROBLEM_STATUS[error.code] < 500;

/** Makes a link that passes the `list` parameter on. */
const keepingList = (c: UiContext, path: string, query: LinkQuery = {}): string =>
  withQuery(path, { ...query, list: c.req.query('list') });

const Command: FC<{ label: string; command?: string; refusal?: string }> = ({ label, command, refusal }) => (
  <li>
    <span class="muted">{label}</span> {refusal && `${asSentence(refusal)} `}
    {command && <code>{command}</code>}
  </li>
);

/** A button for each action that can work for the visitor. For the other actions it gives the reason, or the CLI command. */
export async function offer<Subject, Result>(
  c: UiContext,
  { byVerb, link }: Actions<Subject, Result>,
  subject: Subject,
): Promise<Child> {
  const { actor } = c.var.visitor;
  const [buttons, others]: [Child[], Child[]] = [[], []];
  for (const [verb, action] of Object.entries(byVerb)) {
    const [label, { grave, permission }] = [action.label(subject), action];
    if (!action.applies(subject) || action.done(subject)) continue;
    const isAllowed = may(actor, permission);
    // The page is still worth showing if the check fails, and the confirmation checks again.
    const checked = isAllowed && (await action.run(subject, c.env.hub, actor, 'check').catch((error) => error));
    const href = keepingList(c, `${link(subject)}/do/${verb}`, action.target?.(subject));
    if (!isAllowed)
      others.push(<Command label={label} refusal="It takes an editor" command={action.command(subject)} />);
    else if (isRefusal(checked)) others.push(<Command label={label} refusal={checked.message} />);
    else
      buttons.push(
        <a id={`do-${verb}`} class={grave ? 'button grave' : 'button'} href={href}>
          {label}…
        </a>,
      );
  }
  return [
    c.req.query('already') && (
      <p id="already" class="notice idle">
        That was done already, so this form changed nothing. The audit says by whom.
      </p>
    ),
    buttons.length > 0 && (
      <nav id="actions" class="actions" aria-label="Actions">
        {buttons}
      </nav>
    ),
    others.length > 0 && (
      <ul id="commands" class="card commands" aria-label="Actions that you cannot take">
        {others}
      </ul>
    ),
  ];
}

/** An action, with all that its kind of subject declares. */
type Asked<Subject, Result> = Actions<Subject, Result> & PageAction<Subject, Result>;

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

function resultLink<S, R>(c: UiContext, asked: Asked<S, R>, subject: S, query?: LinkQuery): string {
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
      <FindingsCard title="What stands in the way" findings={error?.extras.errors ?? []} />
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

/** The audit events carry the id that the form was given, by which a form that is sent twice is recognised. */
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

/** Serves `…/do/VERB`. A GET shows the action's dry run, and a POST acts if the dry run still gives what was shown. */
export function confirmationPage<S, R>(actions: Actions<S, R>): (c: UiContext) => Promise<Response> {
  return async (c) => {
    const action = ownValue(actions.byVerb, c.req.param('verb') ?? '');
    if (!action) throw new HubError('not-found', 'There is no such action');
    return (c.req.method === 'POST' ? act : ask)(c, { ...actions, ...action }, await actions.load(c));
  };
}
