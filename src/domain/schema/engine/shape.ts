export * from '../shape.ts'; // MOVED
