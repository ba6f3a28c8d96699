// The building blocks of every page: headings, cards, tables, and lists that are cut or paged.
import { type Child, createContext, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Labels } from '../../domain/cluster/document.ts';
import { formatAge, formatDate, plural } from '../format.ts';
import { filterIn, HOME, withQuery } from '../links.ts';

/** The path and the parameters of the page that is being rendered. */
export const CurrentPage = createContext<{ path: string; query: Record<string, string> }>({ path: '', query: {} });

/** A hook that cuts a long list. `rest` links "and 9 others" to the same page with `all=true`, which cuts no list. */
export function useSome<Item>(items: readonly Item[], most: number, noun = 'other'): { shown: Item[]; rest?: Child } {
  const { path, query } = useContext(CurrentPage);
  if (items.length <= most || query.all === 'true') return { shown: [...items] };
  const rest = <a href={withQuery(path, { ...query, all: 'true' })}>and {plural(items.length - most, noun)}</a>;
  return { shown: items.slice(0, most), rest };
}

interface SomeProps<Item> {
  items: readonly Item[];
  most: number;
  noun?: string;
  /** The items are entries of a card, and not words in a line. */
  entries?: boolean;
  each(item: Item): Child;
}

export function Some<Item>({ items, most, noun, entries, each }: SomeProps<Item>): JSX.Element {
  const { shown, rest } = useSome(items, most, noun);
  return (
    <>
      {shown.map((item) => each(item))}
      {rest && entries ? <p class="entry">{rest}</p> : rest}
    </>
  );
}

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

type EmptyProps = PropsWithChildren<{ title: string; command?: string }>;

export const Empty: FC<EmptyProps> = ({ title, command, children }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
    {command && <code class="command">{command}</code>}
  </div>
);

export const EmptyCard: FC<EmptyProps> = (props) => (
  <div class="card">
    <Empty {...props} />
  </div>
);

/** `current` is the title of the open tab. */
export function tabLinks(links: [title: string, href: string][], current: string | undefined): Child {
  return links.map(([title, href]) => (
    <a href={href} aria-current={title === current ? 'page' : undefined}>
      {title}
    </a>
  ));
}

/** The text is a link only where the visitor has a page to go to. */
export const linkIf = (href: string | false | undefined, text: string): Child =>
  href ? <a href={href}>{text}</a> : text;

export const madeBy = (cause: Child, actor: string): Child => [
  cause,
  <span class="muted"> by </span>,
  <bdi>{actor}</bdi>,
];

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

/** Links to the first and the next page of the list that is being shown. `parameter` holds the cursor. */
export const Pager: FC<{ next: string | null; parameter?: string }> = ({ next, parameter = 'cursor' }) => {
  const { path, query } = useContext(CurrentPage);
  const { all, already, ...filter } = query;
  const link = (cursor?: string): string => withQuery(path, { ...filter, [parameter]: cursor });
  return query[parameter] || next ? (
    <nav class="pager" aria-label="Pages">
      {query[parameter] && (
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
};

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

/** Each label links to the list of clusters, and adds itself to the filter that the visitor has there. */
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
