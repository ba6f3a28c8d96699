export * from '../cut-off.ts'; // MOVED
