// The one way in which a page changes anything: a button, a confirmation that shows the impact, and a reason.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { holdReason, PROBLEM_STATUS } from '../../contract/index.ts';
import { ownValue } from '../../domain/json/value.ts';
import { type Action, may } from '../../hub/access/actions.ts';
import type { Caller } from '../../hub/access/caller.ts';
import { HubError } from '../../hub/core/error.ts';
import type { UiContext } from '../context.ts';
import { respond, type Section } from '../layout.tsx';
import { FormError, Heading, Input } from '../parts/blocks.tsx';
import { Findings } from '../parts/changes.tsx';

/** Something that a person may do to a subject, such as pausing a rollout. */
export interface Deed<Subject> {
  label: string;
  permission: Action;
  /** It ends or undoes something. */
  grave?: boolean;
  isOffered(subject: Subject): boolean;
  command(subject: Subject): string;
  /** What the confirmation rests on. If that has changed when it is sent, the person is asked again. */
  basis?(subject: Subject): unknown;
  impact(subject: Subject, c: UiContext, actor: Caller): Child | Promise<Child>;
  /** May give the page to go on to. */
  run(subject: Subject, c: UiContext, actor: Caller & { reason: string }): Promise<unknown>;
}

export interface Deeds<Subject> {
  section: Section;
  load(c: UiContext): Promise<Subject>;
  title(subject: Subject): string;
  link(subject: Subject): string;
  byVerb: Record<string, Deed<Subject>>;
}

const Command = ({ label, command }: { label: string; command: string }): JSX.Element => (
  <li>
    <span class="muted">{label}</span> <code>{command}</code>
  </li>
);

/** A button for each deed that the visitor may do, and the command for each other. */
export function offer<Subject>(c: UiContext, { byVerb, link }: Deeds<Subject>, subject: Subject): Child {
  const offered = Object.entries(byVerb).filter(([, deed]) => deed.isOffered(subject));
  const { actor } = c.var.visitor;
  const allowed = offered.filter(([, { permission }]) => may(actor, permission));
  const others = offered.filter((each) => !allowed.includes(each));
  return [
    allowed.length > 0 && (
      <nav id="actions" class="actions" aria-label="Actions">
        {allowed.map(([verb, { label, grave }]) => (
          <a id={`do-${verb}`} class={grave ? 'button grave' : 'button'} href={`${link(subject)}/do/${verb}`}>
            {label}…
          </a>
        ))}
      </nav>
    ),
    others.length > 0 && (
      <ul id="commands" class="card commands" aria-label="Commands, for a role that may run them">
        {others.map(([, deed]) => (
          <Command label={deed.label} command={deed.command(subject)} />
        ))}
      </ul>
    ),
  ];
}

/** An outage or a fault of the hub goes on to the error page. */
function asRefusal(error: unknown): HubError {
  if (error instanceof HubError && PROBLEM_STATUS[error.code] < 500) return error;
  throw error;
}

const basisOf = <Subject,>(deed: Deed<Subject>, subject: Subject): string =>
  JSON.stringify(deed.basis?.(subject) ?? null);

function checkOffered<Subject>(deed: Deed<Subject>, subject: Subject): void {
  if (!deed.isOffered(subject)) throw new HubError('conflict', 'Its state has changed, and this is not possible now');
}

async function confirmation<Subject>(
  c: UiContext,
  deeds: Deeds<Subject>,
  deed: Deed<Subject>,
  failed?: { error: HubError; reason: string },
): Promise<Response> {
  const [subject, actor] = [await deeds.load(c), c.var.visitor.actor];
  const isAllowed = may(actor, deed.permission);
  let impact: Child;
  let obstacle: HubError | undefined;
  try {
    checkOffered(deed, subject);
    if (isAllowed) impact = await deed.impact(subject, c, actor);
  } catch (error) {
    obstacle = asRefusal(error);
  }
  const error = obstacle ?? failed?.error;
  const [title, back] = [deeds.title(subject), deeds.link(subject)];
  return respond(
    c,
    { title: `${deed.label}: ${title}`, section: deeds.section, status: error && PROBLEM_STATUS[error.code] },
    <div class="stack confirmation">
      <Heading title={deed.label} parent={[title, back]} />
      {error && <FormError>{error.message}.</FormError>}
      <Findings title="What stands in the way" findings={error?.extras.errors ?? []} />
      {impact}
      {isAllowed && !obstacle && (
        <form class="card filters" method="post">
          <input type="hidden" name="csrf" value={c.var.visitor.csrf} />
          <input type="hidden" name="basis" value={basisOf(deed, subject)} />
          <Input label="Reason, for the audit" name="reason" value={failed?.reason} example="INC-4211" required />
          <button type="submit" class={deed.grave ? 'primary grave' : 'primary'}>
            {deed.label}
          </button>
          <a class="button" href={back}>
            Cancel
          </a>
        </form>
      )}
      {!obstacle && (
        <ul class="card commands">
          <Command
            label={isAllowed ? 'The same in a terminal' : 'With a role that may'}
            command={deed.command(subject)}
          />
        </ul>
      )}
    </div>,
  );
}

/** Serves `…/do/VERB`: a GET asks, and a POST acts. */
export function actionPage<Subject>(deeds: Deeds<Subject>): (c: UiContext) => Promise<Response> {
  return async (c) => {
    const deed = ownValue(deeds.byVerb, c.req.param('verb') ?? '');
    if (!deed) throw new HubError('not-found', 'There is no such action');
    if (c.req.method !== 'POST') return confirmation(c, deeds, deed);
    const [subject, form] = [await deeds.load(c), new URLSearchParams(await c.req.text())];
    const typed = form.get('reason') ?? '';
    try {
      const reason = holdReason.safeParse(typed).data;
      if (!reason) throw new HubError('bad-request', 'Give a reason, in one line of up to 500 characters');
      checkOffered(deed, subject);
      if (form.get('basis') !== basisOf(deed, subject)) {
        throw new HubError('conflict', 'It changed while you read this page, so nothing was done. Look again');
      }
      const next = await deed.run(subject, c, { ...c.var.visitor.actor, reason });
      return c.redirect(typeof next === 'string' ? next : deeds.link(subject), 303);
    } catch (error) {
      return confirmation(c, deeds, deed, { error: asRefusal(error), reason: typed });
    }
  };
}
