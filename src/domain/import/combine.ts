import { type JsonObject, sameJson } from '../json.ts';
import { TextError } from '../text/error.ts';
import { type Omission, type Piece, present } from './piece.ts';

/** Each part comes whole from one piece. */
export function combine(pieces: Piece[]): { parts: JsonObject; sources: Map<string, string>; omitted: Omission[] } {
  const chosen = new Map<string, { value: unknown; piece: Piece }>();
  const omitted = pieces.flatMap(({ source, omitted }) => omitted.map((each) => ({ source, ...each })));
  for (const piece of pieces.toSorted((a, b) => Number(a.initial ?? false) - Number(b.initial ?? false))) {
    for (const [part, value] of Object.entries(present(piece.parts) ?? {})) {
      const earlier = chosen.get(part);
      if (!earlier) chosen.set(part, { value, piece });
      if (!earlier || sameJson(earlier.value, value)) continue;
      if (piece.initial && !earlier.piece.initial) {
        omitted.push({ source: piece.source, path: part, reason: `taken from ${earlier.piece.source} instead` });
      } else {
        const both = `${earlier.piece.source} and ${piece.source}`;
        throw new TextError(`${both} disagree on ${part.slice(0, 80)}; import one cluster at a time, each object once`);
      }
    }
  }
  const entries = [...chosen];
  return {
    parts: Object.fromEntries(entries.map(([part, { value }]) => [part, value])),
    sources: new Map(entries.map(([part, { piece }]) => [part, piece.source])),
    omitted,
  };
}
