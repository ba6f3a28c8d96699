export * from './display.ts'; // MOVED
