export * from '../rules.ts'; // MOVED
