export * from './bundle.ts'; // MOVED
