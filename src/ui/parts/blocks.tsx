import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import type { Labels } from '../../domain/document.ts';
import { formatAge } from '../format.ts';
import { HOME, withQuery } from '../links.ts';

type HeadingProps = PropsWithChildren<{ title: string; parent?: [string, string]; badges?: Child }>;

export const Heading: FC<HeadingProps> = ({ title, parent, badges, children }) => (
  <header class="heading">
    {parent && (
      <a class="parent" href={parent[1]}>
        {parent[0]}
      </a>
    )}
    <div class="title">
      <h1>{title}</h1>
      {badges}
    </div>
    {children && <div class="muted">{children}</div>}
  </header>
);

export const Card: FC<PropsWithChildren<{ title: Child; aside?: Child; id?: string }>> = (props) => (
  <section class="card" id={props.id}>
    <header>
      <h2>{props.title}</h2>
      {props.aside && <div class="muted">{props.aside}</div>}
    </header>
    {props.children}
  </section>
);

export const Empty: FC<PropsWithChildren<{ title: string; command?: string }>> = ({ title, command, children }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
    {command && <code class="command">{command}</code>}
  </div>
);

/** A column's name, or its name and the class of its cells. */
type Column = string | [string, string];

export const narrowHidden = (name: string): Column => [name, 'narrow-hidden'];

export const Table: FC<PropsWithChildren<{ columns: Column[]; stacked?: boolean }>> = (props) => (
  <div class="scroll">
    <table class={props.stacked ? 'stacked' : undefined}>
      <thead>
        <tr>
          {props.columns.map((column) => {
            const [name, style] = typeof column === 'string' ? [column] : column;
            return (
              <th scope="col" class={style}>
                {name}
              </th>
            );
          })}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  </div>
);

export const Facts: FC<{ facts: Record<string, Child> }> = ({ facts }) => (
  <dl class="facts">
    {Object.entries(facts)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

interface PagerProps {
  /** Whether this page is a later one. */
  paged: boolean;
  next: string | null;
  link(cursor?: string): string;
}

export const Pager: FC<PagerProps> = ({ paged, next, link }) =>
  paged || next ? (
    <nav class="pager" aria-label="Pages">
      {paged && (
        <a class="button" href={link()}>
          First page
        </a>
      )}
      {next && (
        <a class="button" rel="next" href={link(next)}>
          Next page
        </a>
      )}
    </nav>
  ) : null;

export const Time: FC<{ at: string }> = ({ at }) => (
  <time datetime={at} title={at}>
    {formatAge(at)}
  </time>
);

export const LabelList: FC<{ labels: Labels | undefined; most?: number }> = ({ labels = {}, most }) => {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return (
    <span class="chips">
      {pairs.slice(0, most).map((selector) => (
        // In a list they would put several stops between one cluster and the next.
        <a class="chip" href={withQuery(HOME, { selector })} tabindex={most && -1}>
          {selector}
        </a>
      ))}
      {most && pairs.length > most && <span class="muted">+{pairs.length - most}</span>}
    </span>
  );
};

interface SelectProps {
  label: string;
  name: string;
  value: string | undefined;
  options: readonly string[];
  wording?(option: string): string;
}

export const Select: FC<SelectProps> = ({ label, name, value, options, wording = String }) => (
  <div class="field">
    <label for={name}>{label}</label>
    <select id={name} name={name}>
      <option value="">Any</option>
      {[...new Set([...options, value ?? []].flat())].map((option) => (
        <option value={option} selected={option === value}>
          {wording(option)}
        </option>
      ))}
    </select>
  </div>
);

interface InputProps {
  label: string;
  name: string;
  value: string | undefined;
  example: string;
  /** Shown by the form, in the element `fault`. */
  faulty?: boolean;
}

export const Input: FC<InputProps> = ({ label, name, value, example, faulty }) => (
  <div class="field grow">
    <label for={name}>{label}</label>
    <input
      id={name}
      name={name}
      value={value}
      placeholder={example}
      spellcheck={false}
      autocapitalize="off"
      aria-invalid={faulty ? 'true' : undefined}
      aria-describedby={faulty ? 'fault' : undefined}
    />
  </div>
);

export const Fault: FC<PropsWithChildren> = ({ children }) => (
  <p id="fault" class="notice bad" role="alert">
    {children}
  </p>
);
