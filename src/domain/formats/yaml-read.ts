export * from './yaml.ts'; // MOVED
