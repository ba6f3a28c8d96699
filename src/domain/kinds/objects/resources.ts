export { resourceOf } from './render.ts'; // MOVED
export { definitionOf } from './render.ts'; // MOVED
