import { type Child, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Labels } from '../../domain/cluster/document.ts';
import { formatAge, formatDate } from '../format.ts';
import { filterIn, HOME, withQuery } from '../links.ts';
import { CurrentPage, useSome } from './some.tsx';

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

interface TableProps<Row> {
  rows: readonly Row[];
  /** Each column's cell, by the column's title. */
  columns: Record<string, (row: Row, index: number) => Child>;
  /** The class of a column's cells, by its title. */
  classes?: Record<string, string>;
  /** The title of the column that names a row. */
  rowHeader?: string;
  /** Lets a live page tell the rows apart when it refreshes. */
  idOf?(row: Row): string;
  /** On a narrow screen, each row becomes a block. */
  stacked?: boolean;
}

export const Table = <Row,>({
  rows,
  columns,
  classes = {},
  rowHeader,
  idOf,
  stacked,
}: TableProps<Row>): JSX.Element => (
  <div class="scroll">
    <table class={stacked ? 'stacked' : undefined}>
      <thead>
        <tr>
          {Object.keys(columns).map((title) => (
            <th scope="col" class={classes[title]}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr id={idOf?.(row)}>
            {Object.entries(columns).map(([title, cell]) => {
              const props = { class: classes[title], children: cell(row, index) };
              return title === rowHeader ? <th scope="row" {...props} /> : <td {...props} />;
            })}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

/** The hub's messages and descriptions mark code with backticks. */
export function withCode(text: string): Child[] {
  return text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 === 1 ? <code>{part}</code> : part));
}

/** One item of a card: a line of badges and names, and a message below it. */
export const Entry: FC<PropsWithChildren<{ line: Child; message?: string }>> = ({ line, message, children }) => (
  <div class="entry">
    <div class="chips">{line}</div>
    {message && <p class="message">{withCode(message)}</p>}
    {children}
  </div>
);

export const Facts: FC<{ facts: [name: string, value: Child][] }> = ({ facts }) => (
  <dl class="facts">
    {facts.map(
      ([name, value]) =>
        value !== undefined && (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

interface PagerProps {
  /** Whether this page is not the first. */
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

const RECENT_MS = 3_600_000;

/** A phone cannot hover, so any time but a recent one has its date in the text. */
export const Time: FC<{ at: string }> = ({ at }) => {
  const age = Date.now() - Date.parse(at);
  return (
    <time datetime={at} title={at}>
      {formatAge(at)}
      {(age >= RECENT_MS || age < -5000) && [' ', <small>({formatDate(at)})</small>]}
    </time>
  );
};

export const SelectorLink: FC<{ selector: string }> = ({ selector }) => (
  <a class="chip" href={withQuery(HOME, { selector })}>
    {selector || 'every cluster'}
  </a>
);

/** Each label narrows the fleet's filter: the one of this page, or the one that led to it. */
export const LabelList: FC<{ labels: Labels | undefined; most?: number }> = ({ labels = {}, most }) => {
  const { path, query } = useContext(CurrentPage);
  const { cursor: _, selector = '', ...filter } = path === HOME ? query : filterIn(query.list);
  const narrowed = (pair: string): string =>
    selector.split(',').some((each) => each.trim() === pair)
      ? selector
      : [selector.trim() || [], pair].flat().join(',');
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const { shown, rest } = useSome(pairs, most ?? pairs.length, 'more label');
  return (
    <span class="chips">
      {shown.map((pair) => (
        // In a list of clusters the Tab key skips them, and so goes from one cluster to the next.
        <a class="chip" href={withQuery(HOME, { ...filter, selector: narrowed(pair) })} tabindex={most && -1}>
          {pair}
        </a>
      ))}
      {rest}
    </span>
  );
};

interface SelectProps {
  label: string;
  name: string;
  value: string | undefined;
  options: readonly string[];
  wording?(option: string): string;
  /** There is no choice of "Any". */
  required?: boolean;
}

export const Select: FC<SelectProps> = ({ label, name, value, options, wording = String, required }) => (
  <div class="field">
    <label for={name}>{label}</label>
    <select id={name} name={name}>
      {!required && <option value="">Any</option>}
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
  /** The form says why in its FormError. */
  faulty?: boolean;
  required?: boolean;
}

export const Input: FC<InputProps> = ({ label, name, value, example, faulty, required }) => (
  <div class="field grow">
    <label for={name}>{label}</label>
    <input
      id={name}
      name={name}
      value={value}
      placeholder={example}
      required={required}
      spellcheck={false}
      autocapitalize="off"
      aria-invalid={faulty ? 'true' : undefined}
      aria-describedby={faulty ? 'fault' : undefined}
    />
  </div>
);

export const FormError: FC<PropsWithChildren> = ({ children }) => (
  <p id="fault" class="notice bad" role="alert">
    {children}
  </p>
);
