// Times in ISO form, which compare as text.

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}

export function latest(first: string, second: string | null | undefined): string {
  return second && second > first ? second : first;
}

export function earliest(first: string, second: string | null | undefined): string {
  return second && second < first ? second : first;
}
