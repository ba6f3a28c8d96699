export { undoableIn } from './undo.ts'; // MOVED
export { desiredStateOf } from './nmstate.ts'; // MOVED
export { freeToUndo } from './undo.ts'; // MOVED
export { type HostOriginals } from './undo.ts'; // MOVED
export { originalsFor } from './undo.ts'; // MOVED
export { selectedBy } from './undo.ts'; // MOVED
export { withUndone } from './undo.ts'; // MOVED
