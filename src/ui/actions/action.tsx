// The one way in which a page changes anything. An action is one command of the hub. Its button is offered unless the
// command's check refuses, its confirmation shows the command's dry run, and its form runs the command only while the
// dry run still gives what was shown.
import type { Child, FC } from 'hono/jsx';
import { PROBLEM_STATUS } from '../../contract/index.ts';
import { may, type Action as Permission } from '../../hub/access/actions.ts';
import type { Caller } from '../../hub/access/caller.ts';
import { HubError } from '../../hub/core/error.ts';
import type { DryRun, Hub } from '../../hub/core/hub.ts';
import type { UiContext } from '../context.ts';
import { asSentence } from '../format.ts';
import type { Section } from '../layout.tsx';
import { type Query, withQuery } from '../links.ts';

/** Something that a person may do to a subject, such as pausing a rollout. */
export interface Action<Subject, Result> {
  label(subject: Subject): string;
  permission: Permission;
  /** It ends or undoes something. */
  grave?: boolean;
  /** Whether the subject's state calls for it. */
  applies(subject: Subject): boolean;
  /** Says so in a sentence, if the subject is as the action would leave it, whoever did that. */
  done(subject: Subject): string | false;
  /** The wave or revision that it is aimed at. That goes in its address, so a reload aims at the same. */
  target?(subject: Subject): Query;
  /** What the person vouches for. */
  lead(subject: Subject): string;
  command(subject: Subject): string;
  run(subject: Subject, hub: Hub, actor: Caller, dryRun: DryRun): Promise<Result>;
  /** The page that shows the result, if it is not the subject's. */
  resultLink?(subject: Subject): string | undefined;
}

export interface Actions<Subject, Result> {
  section: Section;
  load(c: UiContext): Promise<Subject>;
  title(subject: Subject): string;
  link(subject: Subject): string;
  /** The names under which the audit feed records its actions. */
  auditNames(subject: Subject): string[];
  /** Shows a dry run. The form is bound to `facts`, which are those that could change a person's mind. */
  review(result: Result, subject: Subject, action: Action<Subject, Result>): { view: Child; facts: unknown };
  byVerb: Record<string, Action<Subject, Result>>;
}

export const isRefusal = (error: unknown): error is HubError =>
  error instanceof HubError && PROBLEM_STATUS[error.code] < 500;

/** The fleet's filter travels with the visitor. */
export const keepingList = (c: UiContext, path: string, query: Query = {}): string =>
  withQuery(path, { ...query, list: c.req.query('list') });

export const Command: FC<{ label: string; command?: string; refusal?: string }> = ({ label, command, refusal }) => (
  <li>
    <span class="muted">{label}</span> {refusal && `${asSentence(refusal)} `}
    {command && <code>{command}</code>}
  </li>
);

/** A button for each action that can work for the visitor. Of each other it gives the reason, or the command. */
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
