import { type JsonObject, mergePatch, sameJson, valueAt } from '../json.ts';
import type { Piece } from './piece.ts';

const COPIED = ['clusterNetwork', 'serviceNetwork'];

/** A live operator Network without the fields that a document should not hold. */
export function ownOperatorPart(parts: JsonObject): Pick<Piece, 'parts' | 'omitted'> {
  const own = (key: string): unknown => valueAt(parts, ['operatorNetwork', 'spec', key]);
  const isCopy = (key: string): boolean =>
    Boolean(own(key)) && sameJson(own(key), valueAt(parts, ['network', 'spec', key]));
  const dropped = COPIED.filter(isCopy).map((key) => ({
    key,
    reason: 'it is a copy of the one under network',
  }));
  if (own('managementState') === 'Managed') {
    dropped.push({ key: 'managementState', reason: "the agent would undo an admin's Unmanaged in an emergency" });
  }
  if (dropped.length === 0) return { parts: {}, omitted: [] };
  const spec = Object.fromEntries(dropped.map(({ key }) => [key, null]));
  return {
    parts: { operatorNetwork: mergePatch(parts.operatorNetwork, { spec }) },
    omitted: dropped.map(({ key, reason }) => ({ path: `operatorNetwork.spec.${key}`, reason })),
  };
}
