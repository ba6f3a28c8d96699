import { toYaml } from '../../domain/text/display.ts';
import type { Format } from '../options.ts';
import { note, printable, type Style, say, type TextSpan, writeData } from '../terminal.ts';

export type Cell = TextSpan | number | null | undefined;
/** A table's columns: for each header, the function that gives a row's cell. An empty cell prints as "-". */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

const STATE_COLOURS: [Style, string[]][] = [
  ['green', ['in-sync', 'healthy', 'completed', 'passed']],
  ['yellow', ['pending', 'progressing', 'drifted', 'ahead', 'paused', 'rolling-back']],
  ['red', ['degraded', 'unavailable', 'failed', 'rolled-back', 'aborted']],
];

export function coloured(state: string): TextSpan {
  return { text: state, style: STATE_COLOURS.find(([, states]) => states.includes(state))?.[0] ?? 'reset' };
}

function textOf(cell: Cell): string {
  return printable(cell && typeof cell === 'object' ? cell.text : String(cell ?? '')) || '-';
}

export function printRows(rows: Cell[][], indent = ''): void {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  for (const row of rows) {
    const spans = row.map((cell, column) => {
      const text = textOf(cell).padEnd(column < row.length - 1 ? (widths[column] ?? 0) + 3 : 0);
      return cell && typeof cell === 'object' ? { text, style: cell.style } : text;
    });
    say(indent, ...spans);
  }
}

export function cellsOf<Row>(rows: Row[], columns: Columns<Row>): Cell[][] {
  return rows.map((row) => Object.values(columns).map((cell) => cell(row)));
}

export function printTable<Row>(rows: Row[], columns: Columns<Row>, indent = ''): void {
  const header = Object.keys(columns).map((text): Cell => ({ text, style: 'bold' }));
  printRows([header, ...cellsOf(rows, columns)], indent);
}

/** Returns the time since `time` as kubectl shows it, such as `5m`. */
export function age(time: string | null | undefined): string | undefined {
  if (!time) return undefined;
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const [size, unit] =
    seconds < 120 ? [1, 's'] : seconds < 7200 ? [60, 'm'] : seconds < 172_800 ? [3600, 'h'] : [86_400, 'd'];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function printData(format: Format, value: unknown): void {
  writeData(dataText(format, value));
}

export function dataText(format: Format, value: unknown): string {
  return format === 'json' ? `${JSON.stringify(value, null, 2)}\n` : toYaml(value);
}

/** Prints a table, or the items as data if a format is given. */
export function printList<Item>(items: Item[], columns: Columns<Item>, format?: Format): void {
  if (format) printData(format, { items });
  else if (items.length === 0) note('None found');
  else printTable(items, columns);
}
