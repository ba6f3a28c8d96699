import type { Format } from '../options.ts';
import { writeData } from '../terminal.ts';

/** The YAML writer is loaded on use, which keeps it out of a plain `get`. */
export async function printData(format: Format, value: unknown): Promise<void> {
  if (format === 'json') return writeData(`${JSON.stringify(value, null, 2)}\n`);
  const { toYaml } = await import('../../domain/text/yaml-write.ts');
  writeData(toYaml(value));
}
