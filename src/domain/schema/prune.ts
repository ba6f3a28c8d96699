import type { ClusterDocument } from '../document.ts';
import { formatPath, isObject } from '../json.ts';
import { documentShape } from './document.ts';
import { store } from './engine/store.ts';
import { targetOf } from './releases.ts';

/** Drops the fields that the document's own release and gates lack, and lists their paths. Values are not checked. */
export function pruneUnknown(document: unknown): { document: ClusterDocument; unknown: string[] } {
  const unknown: string[] = [];
  const pruned = store(documentShape(), isObject(document) ? document : {}, {
    target: targetOf(document),
    defaults: false,
    onUnknown: (path, key) => unknown.push(formatPath([...path, key])),
  });
  return { document: pruned as ClusterDocument, unknown };
}
