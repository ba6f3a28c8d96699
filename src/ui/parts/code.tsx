export * from './changes.tsx'; // MOVED
