import { stringify } from 'yaml';

export function toYaml(value: unknown): string {
  // Kubernetes' tools read YAML 1.1, where an unquoted `no` is false.
  const text = stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  // The library puts these in double quotes, but leaves them unescaped.
  return text.replace(/[\x7f-\x9f]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
}
