// Gives each element of a graph its place, from the NICs upward. An element stands above the highest of those that it
// sits on, which makes a tree whose lines cannot cross. Only an element's further links can cross others.
import type { HostElement } from '../../domain/model/topology.ts';

export interface Size {
  width: number;
  height: number;
}

/** `x` and `y` are its lower left corner, and `y` grows upward. */
export interface Box extends Size {
  element: number;
  x: number;
  y: number;
  /** The x at which its line passes the rows below, if its siblings take several rows. */
  trunk?: number;
}

interface Block extends Size {
  boxes: Box[];
}

interface Wire {
  /** SVG path data, in which `y` grows upward too. */
  path: string;
  reported: boolean;
}

type Figure = Block & { wires: Wire[] };

const [GAP, RISE, GUTTER] = [14, 32, 18];
/** What sits on one element starts another row at this width, which fits a laptop's screen. */
const WIDEST_ROW = 1120;

const byName = new Intl.Collator('en', { numeric: true }).compare;

const moved = (boxes: readonly Box[], dx: number, dy: number): Box[] =>
  boxes.map((box) => ({
    ...box,
    x: box.x + dx,
    y: box.y + dy,
    trunk: box.trunk === undefined ? undefined : box.trunk + dx,
  }));

function sideBySide(blocks: readonly Block[]): Block {
  let x = 0;
  const boxes = blocks.flatMap((block) => {
    x += block.width + GAP;
    return moved(block.boxes, x - block.width - GAP, 0);
  });
  return { boxes, width: Math.max(0, x - GAP), height: Math.max(0, ...blocks.map(({ height }) => height)) };
}

function inRows(blocks: readonly Block[]): Block[] {
  const rows: Block[][] = [];
  let room = 0;
  for (const block of blocks) {
    if (block.width > room) {
      rows.push([]);
      room = WIDEST_ROW;
    }
    rows.at(-1)?.push(block);
    room -= block.width + GAP;
  }
  return rows.map(sideBySide);
}

/** The base goes beneath the middle of what stands directly on it. */
function underOneRow(base: Block, row: Block): Block {
  const centres = row.boxes.filter(({ y }) => y === 0).map(({ x, width }) => x + width / 2);
  const offset = Math.round((Math.min(...centres) + Math.max(...centres) - base.width) / 2);
  const [baseX, rowX] = [Math.max(0, offset), Math.max(0, -offset)];
  return {
    boxes: [...moved(base.boxes, baseX, 0), ...moved(row.boxes, rowX, base.height + RISE)],
    width: Math.max(baseX + base.width, rowX + row.width),
    height: base.height + RISE + row.height,
  };
}

/** Several rows hang on a trunk at the left, like the teeth of a comb. */
function stacked(base: Block, uppers: readonly Block[]): Block {
  const rows = inRows(uppers);
  if (rows.length <= 1) return rows[0] ? underOneRow(base, rows[0]) : base;
  const boxes = moved(base.boxes, GUTTER, 0);
  let { height } = base;
  for (const row of rows) {
    const hung = row.boxes.map((box) => (box.y === 0 ? { ...box, trunk: -GUTTER } : box));
    boxes.push(...moved(hung, GUTTER, height + RISE));
    height += RISE + row.height;
  }
  return { boxes, width: GUTTER + Math.max(base.width, ...rows.map(({ width }) => width)), height };
}

function pathBetween(lower: Box, upper: Box): string {
  const [x1, y1, x2, y2] = [lower.x + lower.width / 2, lower.y + lower.height, upper.x + upper.width / 2, upper.y];
  const [first, last] = [y1 + RISE / 2, y2 - RISE / 2];
  if (upper.trunk === undefined)
    return `M${x1} ${y1}V${Math.max(y1, y2 - RISE)}C${x1} ${last} ${x2} ${last} ${x2} ${y2}`;
  return `M${x1} ${y1}V${first}${last > first ? `H${upper.trunk}V${last}` : ''}H${x2}V${y2}`;
}

/** For each element, the highest element that it sits on. Policies may state a cycle, which is cut where it closes. */
function parentsOf(elements: readonly HostElement[]): (number | undefined)[] {
  const parents: (number | undefined)[] = elements.map(() => undefined);
  const levels = new Map<number, number>();
  function levelOf(index: number): number {
    const known = levels.get(index);
    if (known !== undefined) return known;
    levels.set(index, -1);
    let level = 0;
    for (const { element: lower } of elements[index]?.on ?? []) {
      if (levelOf(lower) < level) continue;
      [level, parents[index]] = [levelOf(lower) + 1, lower];
    }
    levels.set(index, level);
    return level;
  }
  for (const index of elements.keys()) levelOf(index);
  return parents;
}

/** Sorts items into groups, where each of `links` names items that belong together. */
function grouped(items: readonly number[], links: readonly number[][]): number[][] {
  const groups = new Map(items.map((item) => [item, [item]]));
  for (const link of links) {
    const [first, ...others] = new Set(
      link.flatMap((item) => (groups.has(item) ? [groups.get(item) as number[]] : [])),
    );
    for (const item of others.flat()) {
      first?.push(item);
      groups.set(item, first as number[]);
    }
  }
  return [...new Set(groups.values())];
}

/**
 * One figure for each connected part of the graph. Those with a finding come first, and then the largest,
 * since a narrow screen shows only the left.
 */
export function arrange(elements: readonly HostElement[], sizes: readonly Size[]): Figure[] {
  const parents = parentsOf(elements);
  const lowers = elements.map(({ on }) => on.map(({ element }) => element));
  const inOrder = (a: number, b: number): number => byName(elements[a]?.name ?? '', elements[b]?.name ?? '');
  const all = [...elements.keys()].sort(inOrder);
  const children = new Map(all.map((index): [number | undefined, number[]] => [index, []]));
  for (const index of all) children.get(parents[index])?.push(index);
  const isFaulty = (index: number): boolean =>
    Boolean(elements[index]?.findings.length || children.get(index)?.some(isFaulty));
  const faultyFirst = (a: readonly number[], b: readonly number[]): number => +b.some(isFaulty) - +a.some(isFaulty);

  /** `bases` stand in one row, as the ports of a bond do. */
  function blockOf(bases: readonly number[]): Block {
    const alone = bases.map((element): Block => {
      const size = sizes[element] as Size;
      return { ...size, boxes: [{ ...size, element, x: 0, y: 0 }] };
    });
    const centreOf = (upper: number): number => {
      const places = (lowers[upper] ?? []).map((lower) => bases.indexOf(lower)).filter((place) => place >= 0);
      return (Math.min(...places) + Math.max(...places)) / 2;
    };
    const uppers = bases
      .flatMap((base) => children.get(base) ?? [])
      .sort((a, b) => centreOf(a) - centreOf(b) || faultyFirst([a], [b]));
    return stacked(
      sideBySide(alone),
      uppers.map((upper) => blockOf([upper])),
    );
  }

  const connected = grouped(
    all,
    lowers.map((each, index) => [index, ...each]),
  );
  return connected
    .sort((a, b) => faultyFirst(a, b) || b.length - a.length)
    .map((members) => {
      const roots = members.filter((index) => parents[index] === undefined).sort(inOrder);
      const block = sideBySide(
        grouped(
          roots,
          members.map((index) => lowers[index] ?? []),
        ).map((row) => blockOf(row.sort(inOrder))),
      );
      const boxes = new Map(block.boxes.map((box) => [box.element, box]));
      const wires = block.boxes.flatMap((upper) =>
        (elements[upper.element]?.on ?? []).map(({ element, reported }) => ({
          path: pathBetween(boxes.get(element) as Box, upper),
          reported,
        })),
      );
      return { ...block, wires };
    });
}
