export * from '../define.ts'; // MOVED
export type { Constraint } from '../shape.ts'; // MOVED
