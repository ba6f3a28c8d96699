import type { Format } from '../options.ts';
import { printData } from '../output/data.ts';
import { type Columns, printTable } from '../output/table.ts';
import { note } from '../terminal.ts';

export async function printList<Item>(items: Item[], columns: Columns<Item>, format?: Format): Promise<void> {
  if (format) await printData(format, { items });
  else if (items.length === 0) note('None found');
  else printTable(items, columns);
}
