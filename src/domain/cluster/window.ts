// When a maintenance window is open. A window whose `end` is not after its `start` runs into the next day.
import type { MaintenanceWindow } from './envelope.ts';
import { localTime, WEEKDAYS } from './local-time.ts';

export function isWindowOpen({ days, start, end, timeZone }: MaintenanceWindow, now: Date): boolean {
  const { time, today } = localTime(timeZone, now);
  const opensOn = (day: number): boolean => !days || days.some((name) => name === WEEKDAYS.at(day));
  if (start < end) return opensOn(today) && time >= start && time < end;
  return (opensOn(today) && time >= start) || (opensOn(today - 1) && time < end);
}

const MINUTES_A_DAY = 1440;
/** A change of the clocks moves an opening by up to an hour. */
const CLOCK_CHANGES = [-60, -30, 0, 30, 60];

function minutesOf(time: string): number {
  return Number(time.slice(0, 2)) * 60 + Number(time.slice(3));
}

/** Returns when the window next opens, or `now` if it is open. */
export function nextOpening(window: MaintenanceWindow, now: Date): Date {
  if (isWindowOpen(window, now)) return now;
  const minute = Math.floor(now.getTime() / 60_000);
  const start = minute + minutesOf(window.start) - minutesOf(localTime(window.timeZone, now).time);
  // Two weeks, since the clocks may skip one opening altogether.
  const minutes = Array.from({ length: 15 }, (_, day) =>
    CLOCK_CHANGES.map((shift) => start + day * MINUTES_A_DAY + shift),
  );
  const times = minutes.flat().map((each) => new Date(each * 60_000));
  return times.find((time) => time > now && isWindowOpen(window, time)) ?? (times.at(-1) as Date);
}

export interface Period {
  from: string;
  to: string;
}

/** The periods from `from` to `to` in which the window is open. The clocks must change at most once in that time. */
export function openingsBetween(window: MaintenanceWindow, from: Date, to: Date): Period[] {
  const [first, last] = [Math.floor(from.getTime() / 60_000), Math.floor(to.getTime() / 60_000)];
  const dateOf = (minute: number): Date => new Date(minute * 60_000);
  const offsetAt = (minute: number): number =>
    (minutesOf(localTime(window.timeZone, dateOf(minute)).time) - (minute % MINUTES_A_DAY) + MINUTES_A_DAY) %
    MINUTES_A_DAY;
  const [before, after] = [offsetAt(first), offsetAt(last)];
  let clockChange = before === after ? first : last;
  for (let low = first; clockChange - low > 1; ) {
    const middle = Math.floor((low + clockChange) / 2);
    if (offsetAt(middle) === before) low = middle;
    else clockChange = middle;
  }
  // The window can open or close only when the clock shows its start or its end, or jumps.
  const edges = new Set([first, clockChange, last]);
  for (let day = first - (first % MINUTES_A_DAY); day < last + MINUTES_A_DAY; day += MINUTES_A_DAY)
    for (const time of [window.start, window.end])
      for (const offset of [before, after]) edges.add(day + minutesOf(time) - offset);
  const times = [...edges].filter((edge) => edge >= first && edge <= last).sort((a, b) => a - b);
  const openings: Period[] = [];
  for (const [i, minute] of times.slice(0, -1).entries()) {
    if (!isWindowOpen(window, dateOf(minute))) continue;
    const period = { from: dateOf(minute).toISOString(), to: dateOf(times[i + 1] as number).toISOString() };
    const previous = openings.at(-1);
    if (previous?.to === period.from) previous.to = period.to;
    else openings.push(period);
  }
  return openings;
}
