export * from './submit.ts'; // MOVED
