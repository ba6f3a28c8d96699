// Is told all that happens, and has each guarantee checked. The facts are what people asked for and were shown, and
// what clusters were served, did and reported. What the hub says of a rollout is only ever a claim to be checked.
import { isChangeBetween, isRebootBetween } from '../agents.ts';
import { alike } from '../documents.ts';
import { including, newestUnsettled, ownIn, presentOf } from '../ledger.ts';
import { isOpen } from '../time.ts';
import { checkApproved, checkGlass, checkHolds, checkMigration, checkUnapproved, noteWindow } from './brakes.ts';
import { checkRollouts } from './claims.ts';
import { checkLimits, freePlace, isByDefault } from './limits.ts';
import { checkFetched, noteRestore } from './restores.ts';
import { checkImpact, checkPreview, checkShown, noteShown } from './shown.ts';
import { demand, names } from './violation.ts';
import { broughtBy, checkWave, holdsAll, noteContact, noteValues, PLACING, startProgress } from './waves.ts';
import { explain, noteSilentMoves, takeOverridden } from './whole.ts';

export class Judge {
  looks = 0;
  /** By unsettled change and then by cluster: what the cluster has proven of it. */
  progress = new Map();
  /** What the requests since the last look said that they would set going. */
  previews = [];
  bundlesByTag = new Map();

  constructor(world) {
    this.world = world;
  }

  get ledger() {
    return this.world.ledger;
  }

  get clusters() {
    return [...this.world.clusters.values()];
  }

  progressOf(cluster) {
    return [...this.progress].flatMap(([change, all]) => (all.has(cluster) ? [[all.get(cluster), change]] : []));
  }

  isSteady(change, cluster) {
    return this.progress.get(change)?.get(cluster)?.isSteady;
  }

  isOverridden(change, name) {
    return this.progress.get(change)?.get(this.world.clusters.get(name))?.isOverridden ?? !this.progress.has(change);
  }

  onShown(shown) {
    noteShown(this.ledger, shown);
  }

  onPreview(subject, preview) {
    this.previews.push({ ...subject, preview });
  }

  /** A person has written these clusters, so a restored hub may move them again. */
  onAct(written) {
    for (const cluster of this.clusters) if (written.includes(cluster.name)) cluster.isLost = false;
  }

  onUnhold(cluster) {
    Object.assign(cluster, { isLost: false, isHeldByHand: false });
  }

  onWrite(write) {
    const { ledger } = this;
    const { before, changed, changes, shown, isApproved, hasGlass } = write;
    this.onShown(shown);
    this.onAct(Object.keys(changed.owns));
    if (!isApproved && !hasGlass) checkUnapproved(ledger, write);
    if (Object.keys({ ...changed.profiles, ...changed.owns }).length === 0) this.onPreview({}, shown);
    for (const cluster of this.clusters) {
      const { name } = cluster;
      takeOverridden(ledger, before, name);
      const [was, present] = [cluster.present, this.notePresent(cluster)];
      if (hasGlass && (name in changed.owns || !alike(was, present))) cluster.hasGlass = true;
    }
    for (const change of changes) {
      for (const number of change.covers) this.progress.delete(ledger.changes[number]);
      const started = this.clusters.map((each) => [each, startProgress(this.world, each, change)]);
      if (change.isSettled) continue;
      this.progress.set(change, new Map(started));
      for (const [cluster, progress] of started) noteValues(ledger, progress, change, cluster);
    }
  }

  /** After a write or a move. */
  notePresent(cluster) {
    const present = presentOf(this.ledger, cluster.name);
    const hasStayed = alike(cluster.present ?? present, present, PLACING);
    noteWindow(cluster, present);
    for (const [progress, change] of this.progressOf(cluster)) {
      progress.isSteady &&= hasStayed;
      noteValues(this.ledger, progress, change, cluster);
    }
    return present;
  }

  /** The members are the rollout's before and after the command. */
  onAccept(change, before, after) {
    for (const [i, { cluster: name, state }] of after.entries()) {
      const cluster = this.world.clusters.get(name);
      if (state !== 'skipped' || !['failed', 'passed'].includes(before[i]?.state)) continue;
      cluster.disruption = undefined;
      Object.assign(this.progress.get(change)?.get(cluster) ?? {}, { isAccepted: true });
    }
  }

  onRestore(changed) {
    this.progress.clear();
    for (const [cluster, served] of changed) this.serve(cluster, served);
    for (const { name, served } of this.clusters) this.checkTag(name, served);
    noteRestore(this.world);
  }

  onPoll(cluster, getsBundle) {
    if (getsBundle) checkFetched(cluster);
    this.onContact(cluster);
  }

  onApply({ name, has, fetched }) {
    demand(
      !isRebootBetween(has, fetched) || isOpen(fetched.window, this.world.time),
      1,
      `${name} rebooted outside its window`,
    );
  }

  onReport(cluster) {
    // Its agent takes no bundle older than the one that it has, and now the hub knows.
    if (cluster.applied?.revision > cluster.target.bundle.revision) cluster.target = cluster.has;
    freePlace(cluster);

    this.onContact(cluster);
  }

  onContact(cluster) {
    cluster.heardAt = this.world.time;
    for (const [progress, change] of this.progressOf(cluster)) noteContact(progress, change, cluster);
  }

  onLook(installed, changed, rollouts) {
    this.looks++;
    for (const cluster of installed) this.checkNew(cluster, rollouts);
    const steps = changed.map(([cluster, served]) => this.checkServed(cluster, served, rollouts));
    for (const { cluster, served, moves } of steps) {
      for (const { change } of moves.filter((move) => move.isForward && this.isSteady(move.change, cluster))) {
        checkApproved(change, cluster, served.document);
        checkWave(this.world, change, this.progress.get(change), cluster);
      }
    }
    // Several that are served in one look may have been in any order, and this is the one that the limits favour.
    const reboots = steps.filter(({ reboots }) => reboots);
    const rank = (reboot) => Number(!isByDefault(this.world, reboot, rollouts));
    for (const reboot of reboots.sort((a, b) => rank(a) - rank(b))) this.checkReboot(reboot, rollouts);
    for (const { cluster, served } of steps) this.serve(cluster, served);
    for (const cluster of this.clusters) this.checkListed(cluster, rollouts);
    checkRollouts(this.world, rollouts, this.progress);
  }

  serve(cluster, served) {
    cluster.served = served;
    if (served.bundle.mode === 'enforce') cluster.target = served;
  }

  checkTag(name, { etag, text }) {
    const known = this.bundlesByTag.get(name + etag) ?? text;
    demand(known === text, 8, `Two different bundles of ${name} have the ETag ${etag}`);
    this.bundlesByTag.set(name + etag, text);
  }

  checkNew(cluster, rollouts) {
    const { name, served, range } = cluster;
    this.checkTag(name, served);
    for (const { change } of explain(this.ledger, name, served.document, rollouts).moves) {
      if (change.pacing) checkApproved(change, cluster, served.document);
    }
    for (const all of this.progress.values()) all.set(cluster, { isOverridden: true });
    this.notePresent(cluster);
    // The hub cannot know of a range that no document states and no agent has reported.
    const isKnown = (other) => other.told || ownIn(this.ledger.changes, other.name).network;
    const rivals = this.clusters.filter((other) => other !== cluster && other.range === range && isKnown(other));
    demand(rivals.length === 0, 7, `${name} was given the ranges that ${names(rivals)} has`);
  }

  checkServed(cluster, served, rollouts) {
    const { ledger, world } = this;
    const { name, target, has } = cluster;
    this.checkTag(name, served);
    // A hold changes the bundle and not its revision.
    const isNew = served.bundle.revision !== cluster.served.bundle.revision;
    const [[held], windowBefore] = [ledger.holdings[name], cluster.window];
    const { moves = [], possible = [] } = isNew ? explain(ledger, name, served.document, rollouts) : {};
    if (isNew) checkShown(ledger, cluster, served);
    for (const move of moves) this.noteMove(cluster, served, move, held);
    this.notePresent(cluster);
    served.window = isNew ? cluster.window : cluster.served.window;
    // Its agent takes no bundle that is older than the one which it has.
    if (served.bundle.mode !== 'enforce' || served.bundle.revision <= target.bundle.revision)
      return { cluster, served, moves };
    const reboots = isRebootBetween(target, served) && isRebootBetween(has, served);
    checkImpact(cluster, served, reboots);
    if (isNew && isChangeBetween(target, served)) checkHolds(world, cluster, served, moves);
    checkMigration(cluster, served, moves);
    // One tick can serve a reboot that was waiting, and then a move that brings a window and reboots nothing.
    const window =
      moves.length > 0 && !served.revisions.find(({ revision }) => revision === served.bundle.revision).impact.reboot
        ? windowBefore
        : served.window;
    return { cluster, served, moves, possible, reboots, window };
  }

  /** `held` are the changes that the cluster had before. */
  noteMove(cluster, served, { change, isForward }, held) {
    const all = this.progress.get(change);
    const progress = all?.get(cluster);
    this.world.tally(isForward ? 'moves' : 'moves back');
    if (!isForward || !progress) return;
    const brought = broughtBy(this.ledger, cluster.name, change);
    // Another rollout's move in the same tick may have come after this one, and overridden it.
    const isMasked = !holdsAll(served.document, broughtBy(this.ledger, cluster.name, change, including(held, change)));
    all.set(cluster, { isSteady: progress.isSteady, isMasked, brought, servedAt: this.world.uptime });
  }

  checkReboot(reboot, rollouts) {
    const { cluster, served, moves, window } = reboot;
    this.world.tally('reboots served');
    demand(isOpen(window, this.world.time), 1, `${cluster.name} was served a reboot outside its window`);
    for (const preview of this.previews) checkPreview(preview, cluster, moves);
    if (!cluster.disruption && !cluster.keepsPlace) checkLimits(this.world, reboot, rollouts);
    cluster.disruption ??= { look: this.looks, change: moves[0]?.change, hadReported: Boolean(cluster.told) };
    cluster.disruption.revision = served.bundle.revision;
  }

  checkListed(cluster, rollouts) {
    const { ledger } = this;
    const { name, told, listed, served } = cluster;
    demand(
      !told || listed.release === told.release,
      5,
      `${name} reports ${told?.release}, and is listed as ${listed.release}`,
    );
    checkGlass(cluster);
    if (ledger.holdings[name].some((holding) => holding.length > 0)) noteSilentMoves(ledger, name, rollouts);
    if (served.bundle.revision !== listed.revision) return;
    cluster.hasGlass = false;
    // Nothing is outstanding, so what was shown until now excuses nothing from here on.
    if (newestUnsettled(ledger).length === 0) delete ledger.shown[name];
  }
}
