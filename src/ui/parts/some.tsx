// A long list shows its first items and a link to the same page with `all=true`, where no such list is cut.
import { type Child, createContext, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural } from '../format.ts';
import { withQuery } from '../links.ts';

/** The path and the parameters of the page that is being rendered. */
export const CurrentPage = createContext<{ path: string; query: Record<string, string> }>({ path: '', query: {} });

/** For a component. `rest` is the link to the others, as in "and 9 others", unless all are shown. */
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
