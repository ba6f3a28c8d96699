export { type OwnedRow } from './changes.ts'; // MOVED
export { type PackedDocument } from './changes.ts'; // MOVED
